import * as z from 'zod';
import { faultOf, showPlace } from '../diff.ts';
import { MAX_PATH_LENGTH, positive, showItem } from '../fields.ts';
import { defineWrite } from '../kind.ts';
import { needsCommitsUnlessSuggesting, reviewedCommit, unlessInvalid, withPlace } from '../review.ts';

export const addPrComment = defineWrite({
  name: 'add_pr_comment',
  description:
    'Comments on a pull request: in its conversation, on a changed file (path), or on a line of its diff (path and line).',
  schema: (field) =>
    z
      .strictObject({
        pr_number: field.item,
        body: field.comment,
        path: field.name(MAX_PATH_LENGTH).nullish(),
        line: positive.nullish().describe("In the pull request's version of the file."),
        repo: field.repo,
      })
      .refine(({ path, line }) => path || !line, 'A line needs a path.'),
  items: ({ pr_number }) => [pr_number],
  onPullRequest: true,
  needsCommits: ({ path, body }) => (path ? undefined : needsCommitsUnlessSuggesting(body)),
  summary: ({ pr_number, path, line }) =>
    `Comment on ${showItem(pr_number)}${path ? ` at ${showPlace({ path, line })}` : ''}`,

  async check({ pr_number, path, line }, { diffOf }) {
    const fault = path && (await faultOf({ path, line }, await diffOf(pr_number)));
    if (fault) throw new Error(`${fault} Choose another line, or leave out the line or the path.`);
    return undefined;
  },

  async apply({ pr_number, body, path, line }, delivery) {
    const pull_number = delivery.number(pr_number);
    if (!path) return { url: await delivery.comment(pull_number, body) };

    // An earlier attempt may have had to put it in the conversation.
    if (!(await delivery.earlierPost(delivery.comments(pull_number)))) {
      const commit_id = await reviewedCommit(pull_number, delivery);
      const place = line ? ({ path, line, side: 'RIGHT' } as const) : ({ path, subject_type: 'file' } as const);
      const send = (signed: string) =>
        delivery.client.rest.pulls.createReviewComment({
          ...delivery.repo,
          pull_number,
          commit_id,
          ...place,
          body: signed,
        });
      const post = await delivery.postOnce(delivery.reviewComments(pull_number), body, send).catch(unlessInvalid);
      if (post) return { url: post.html_url };
    }
    const url = await delivery.comment(pull_number, withPlace({ path, line, body }));
    return { url, reason: 'GitHub would not take it at that place in the diff, so it is in the conversation.' };
  },
});
