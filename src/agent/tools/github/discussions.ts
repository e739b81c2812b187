import * as z from 'zod';
import { changedAfter, type Discussion, isTrusted, narrow, readDiscussion } from '../../../discussion/discussion.ts';
import { commentPassage, reviewPassage, threadPassages } from '../../../discussion/passages.ts';
import { withoutCode } from '../../../discussion/thread-code.ts';
import type { ItemTarget } from '../../../formats/task.ts';
import { defineTool, type Tool } from '../../tool.ts';
import { hasTrustedCode, ItemNumber, isTarget, pullRequest, readerFor, repo, type Sources } from './sources.ts';

const since = z
  .string()
  .refine((time) => !time || (/^\d{4}-\d\d-\d\d/.test(time) && !Number.isNaN(Date.parse(time))), 'must be ISO 8601')
  .nullish()
  .describe('Only what was posted or edited after this ISO 8601 time');

interface Wanted {
  repo?: string | null | undefined;
  since?: string | null | undefined;
}

export function discussionTools(sources: Sources): Tool[] {
  async function read(item: Pick<ItemTarget, 'kind' | 'number'>, wanted: Wanted): Promise<[Discussion, string]> {
    const whole = await readDiscussion(readerFor(sources, wanted.repo), item);
    // Whoever gave or approved the command had seen only what stood then.
    const moment = isTarget(sources, wanted.repo, item.number) ? sources.task.commanded_at : null;
    const { kept, dropped } = narrow(whole, (entry) => isTrusted(entry) || !changedAfter(entry, moment));
    const note =
      dropped > 0 ? ` Withheld: ${dropped} that people without write access wrote or edited after the command.` : '';
    return [wanted.since ? narrow(kept, (entry) => changedAfter(entry, wanted.since ?? null)).kept : kept, note];
  }

  return [
    defineTool({
      name: 'get_issue_comments',
      description: 'Reads every comment on an issue, oldest first.',
      schema: z.object({ issue_number: ItemNumber, repo, since }),
      async run(input) {
        const [{ comments }, note] = await read({ kind: 'issue', number: input.issue_number }, input);
        return [`Comments on #${input.issue_number}: ${comments.length}.${note}`, ...comments.map(commentPassage)];
      },
    }),
    defineTool({
      name: 'get_pr_review_and_comments',
      description: "Reads a pull request's reviews, review threads and comments, with the ids that replies take.",
      schema: z.object({
        pr_number: ItemNumber,
        show_resolved: z.boolean().nullish().describe('Include resolved threads. Default: false'),
        repo,
        since,
      }),
      async run(input) {
        const pull = await pullRequest(sources, input.repo, input.pr_number);
        const [{ reviews, threads, comments }, note] = await read(pull, input);
        const shown = threads.filter(({ resolved }) => input.show_resolved || !resolved);
        const hidden =
          shown.length < threads.length ? ` Resolved threads not shown: ${threads.length - shown.length}.` : '';
        return [
          `On #${pull.number}: reviews ${reviews.length}, threads ${shown.length}, comments ${comments.length}.${hidden}${note}`,
          ...reviews.map(reviewPassage),
          ...shown.flatMap((thread) => {
            const why = sources.hidden.ofPath(thread.path, input.repo);
            return threadPassages(why ? withoutCode(thread, why) : thread, hasTrustedCode(sources, input.repo, pull));
          }),
          ...comments.map(commentPassage),
        ];
      },
    }),
  ];
}
