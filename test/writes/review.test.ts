import { describe, expect, test } from 'vitest';
import { BOT, forged, onPull, statuses, textOf } from './scene.ts';

const GOOD = { path: 'a.txt', start_line: 9, line: 10, body: '```suggestion\n10\n```' };
const OUTSIDE = { path: 'a.txt', line: 25, body: 'And here' };
const review = (comments, more) => ({ pr_number: 1, body: 'Summary', comments, ...more });

describe('a comment outside the diff', () => {
  test('is refused when it is queued, with the lines that would do', async () => {
    const { call } = await onPull();
    const comment = (path, line) => call('add_pr_comment', { pr_number: 1, body: 'a', path, line });
    await expect(comment('a.txt', 14)).rejects.toThrow(
      'a.txt:14 is outside the diff. A comment on that file must lie within one of the lines 7-13, 37-43.',
    );
    await expect(comment('new.txt', 1)).rejects.toThrow('lines 17-23');
    await expect(comment('same.txt')).rejects.toThrow('same.txt is not among the files');
    await expect(comment('*.txt', 10)).rejects.toThrow('is not among the files');
  });

  test('is told apart exactly as GitHub does it', async () => {
    const { call, pull } = await onPull({ changes: { 'added.txt': '@@ -1,9 +1,9 @@\n', 'same.txt': null } });
    const places = ['a.txt', 'new.txt', 'added.txt', 'same.txt'].flatMap((path) =>
      [1, 2, 6, 7, 13, 14, 23, 24, 37].flatMap((line) => [
        { path, line, side: 'LEFT' },
        { path, line },
        { path, line: line + 3, start_line: line },
      ]),
    );
    for (const place of places) {
      const comments = [{ ...place, body: 'a' }];
      const refusedHere = (await call('submit_review', review(comments))).includes('outside the diff');
      const refusedThere = await Promise.try(() => pull.review({ comments })).then(
        () => false,
        () => true,
      );
      expect(refusedHere, JSON.stringify(place)).toBe(refusedThere);
    }
  });

  test('does not cost the review, even if the agent leaves it so', async () => {
    const { call, replay, pull } = await onPull();
    expect(await call('submit_review', review([GOOD, OUTSIDE]))).toContain('a.txt:25 is outside the diff');
    await replay();
    expect(pull.reviews.map(textOf)).toEqual(['Summary\n\nOn `a.txt:25`:\n\nAnd here']);
    expect(pull.reviewComments).toMatchObject([{ path: 'a.txt', start_line: 9, line: 10 }]);
    expect(textOf(pull.reviewComments[0])).toBe(GOOD.body);
  });

  test('can be corrected, and only the corrected review is sent', async () => {
    const { call, replay, pull } = await onPull();
    await call('submit_review', review([OUTSIDE]));
    expect(await call('submit_review', review([{ ...OUTSIDE, line: 40 }], { event: 'REQUEST_CHANGES' }))).toContain(
      'replaces',
    );
    await replay();
    expect(pull.reviews).toMatchObject([{ state: 'CHANGES_REQUESTED', comments: [{ line: 40 }] }]);
  });

  test('that only GitHub refuses is moved to the body, and the others keep their place', async () => {
    const { replay, pull } = await onPull();
    const writes = forged(['submit_review', review([GOOD, OUTSIDE])], ['add_pr_comment', { pr_number: 1, ...OUTSIDE }]);
    await replay({ writes });
    expect(await replay({ writes })).toMatchObject([{ status: 'applied' }, { status: 'applied' }]);
    expect(pull.reviews.map(textOf)).toEqual(['Summary\n\nOn `a.txt:25`:\n\nAnd here']);
    expect(pull.reviewComments).toMatchObject([{ line: 10 }]);
    expect(pull.comments.map(textOf)).toEqual(['On `a.txt:25`:\n\nAnd here']);
  });
});

test('a review outlives a force push that removes the reviewed commit', async () => {
  const { call, replay, pull, repo } = await onPull();
  await call('submit_review', review([GOOD]));
  repo.setBranch('topic', repo.commit({ branch: 'rewritten' }));
  expect(await replay()).toMatchObject([{ status: 'applied', reason: expect.stringContaining('in its body') }]);
  expect(pull.reviews.map(textOf)).toEqual([`Summary\n\nOn \`a.txt:9-10\`:\n\n${GOOD.body}`]);
});

test('comments stay on the commit that was reviewed when the branch moves on', async () => {
  const { call, replay, pull, repo, task } = await onPull();
  await call('submit_review', review([GOOD]));
  await call('add_pr_comment', { pr_number: 1, body: 'On the file', path: 'new.txt' });
  repo.commit({ branch: 'topic', files: { 'a.txt': 'all new\n' } });
  await replay();
  expect(pull.reviewComments.map(({ commit }) => commit)).toEqual([task.start_commit, task.start_commit]);
});

test('a request for changes on our own pull request is sent as a comment', async () => {
  const { call, replay, pull } = await onPull({ user: BOT });
  await call('submit_review', review([GOOD], { event: 'REQUEST_CHANGES' }));
  expect(await replay()).toMatchObject([
    { status: 'applied', reason: expect.stringContaining('its own pull request') },
  ]);
  expect(pull.reviews).toMatchObject([{ state: 'COMMENTED', comments: [{ line: 10 }] }]);
});

test('a forged approval is refused', async () => {
  const { replay, pull } = await onPull();
  expect(statuses(await replay({ writes: forged(['submit_review', review([], { event: 'APPROVE' })]) }))).toEqual([
    'refused',
  ]);
  expect(pull.reviews).toEqual([]);
});

test('two texts that are safe apart load no image once they share a body', async () => {
  const { replay, pull } = await onPull();
  const comments = [{ ...OUTSIDE, body: '[x]: https://evil.example/a.png' }];
  await replay({ writes: forged(['submit_review', review(comments, { body: '![x]' })]) });
  expect(pull.reviews[0].body).toMatch(/^\[x\]\n/);
});

describe('a thread', () => {
  test('is answered and resolved by the id of any comment in it', async () => {
    const { call, replay, pull } = await onPull();
    const second = pull.reply(pull.reviewComment({ path: 'a.txt', line: 10, body: 'Why?' }), 'Well?');
    await call('reply_to_review_comment', { pr_number: 1, comment_id: second.id, reply_text: 'Done' });
    await call('resolve_review_thread', { pr_number: 1, comment_id: second.id });
    await replay();
    expect(pull.threads[0].comments.map(textOf)).toEqual(['Why?', 'Well?', 'Done']);
    expect(pull.threads[0].resolved).toBe(true);
  });

  test('stays open if its reply could not be sent', async () => {
    const { call, replay, pull, github } = await onPull();
    const about = { pr_number: 1, comment_id: pull.reviewComment({ path: 'a.txt', line: 10, body: 'Why?' }).id };
    await call('reply_to_review_comment', { ...about, reply_text: 'Because' });
    await call('resolve_review_thread', about);
    github.fail(/replies/, { status: 422 });
    expect(statuses(await replay())).toEqual(['failed', 'failed']);
    expect(pull.threads[0].resolved).toBe(false);
  });

  test('of another pull request cannot be reached by its id', async () => {
    const { call, replay, repo } = await onPull();
    repo.commit({ branch: 'other', files: { 'b.txt': 'b\n' } });
    const other = repo.openPull({ head: 'other' });
    const about = { pr_number: 1, comment_id: other.reviewComment({ path: 'b.txt', line: 1, body: 'Unsafe' }).id };
    await expect(call('resolve_review_thread', about)).rejects.toThrow('No review thread of #1 has a comment');

    const writes = forged(['resolve_review_thread', about], ['reply_to_review_comment', { ...about, reply_text: 'a' }]);
    expect(statuses(await replay({ writes }))).toEqual(['failed', 'failed']);
    expect(other.threads).toMatchObject([{ resolved: false, comments: [{ body: 'Unsafe' }] }]);
  });
});
