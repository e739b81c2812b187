import * as z from 'zod';
import { attribute } from '../../../discussion/discussion.ts';
import { itemPassage, labelsOf, stateOf } from '../../../discussion/passages.ts';
import { TARGET_NAMES, targetItem } from '../../../formats/task.ts';
import type { Item, Summary } from '../../../github/reader.ts';
import { stripInvisible } from '../../../text/invisible.ts';
import { defineTool, type Tool, type ToolOutput } from '../../tool.ts';
import { listing } from './listing.ts';
import { ItemNumber, isHere, isTarget, pullRequest, readerFor, repo, type Sources } from './sources.ts';

const state = z.enum(['open', 'closed', 'all']).nullish().describe('Default: open');

export function itemTools(sources: Sources): Tool[] {
  const { task } = sources;

  async function show(item: Item, repository: string | null | undefined): Promise<ToolOutput> {
    const here = isHere(sources, repository);
    const facts = [`#${item.number} is ${stateOf(item)}. ${item.url}`.trim()];
    const labels = labelsOf(item);
    if (labels.length > 0) facts.push(`Labels: ${labels.join(', ')}`);
    if (item.kind === 'pull_request') {
      const { head, base } = item;
      // A fork's branch name is a stranger's text.
      const from = !here || (head.repository && isHere(sources, head.repository)) ? head.branch : 'a fork';
      facts.push(`Head: ${from} at ${head.commit}. Base: ${base.branch}.`);
    }
    const text = stripInvisible(facts.join('\n'));
    const asCommanded = isTarget(sources, repository, item.number) ? task.conversation[0] : undefined;
    // Finalize merges an edit against the text at the command, so that is the one to read.
    const texts = here && task.created_texts?.find(({ number }) => number === item.number);
    const entry = await attribute(readerFor(sources, repository), [], { ...item, ...texts });
    // No status comment names the App that opened an item in a run on the repository.
    const isOwn = texts && task.target.kind === 'repository' && entry.byRun === false;
    const said = asCommanded ?? itemPassage(isOwn ? { ...entry, byRun: true } : entry);
    return [here ? text : { source: `${repository}`, trusted: false, text }, said];
  }

  function rows(found: readonly Summary[], repository: string | null | undefined, mixed: boolean) {
    return found.map(({ number, title, kind, state, author, body, labels }) => {
      const tags = mixed ? ` (${state} ${TARGET_NAMES[kind]})` : '';
      const shown = (isTarget(sources, repository, number) && targetItem(task)?.title) || title;
      return { text: `#${number}${tags} ${shown}`, author, body, labels: labelsOf({ labels }) };
    });
  }

  const list = (name: string, kind: Summary['kind']) =>
    defineTool({
      name,
      description: `Lists every ${TARGET_NAMES[kind]}, newest first: number, title, author, labels. In a large repository, search_issues is quicker.`,
      schema: z.object({ state, repo }),
      async run(input) {
        const wanted = input.state ?? 'open';
        const found = await readerFor(sources, input.repo).items(kind, wanted);
        const what = `${TARGET_NAMES[kind]}s`;
        return [`Found: ${found.length} (${wanted}).`, ...listing(what, rows(found, input.repo, wanted === 'all'))];
      },
    });

  return [
    defineTool({
      name: 'get_issue',
      description: "Reads an issue's title, body, state, labels and author.",
      schema: z.object({ issue_number: ItemNumber, repo }),
      run: async (input) => show(await readerFor(sources, input.repo).item(input.issue_number), input.repo),
    }),
    defineTool({
      name: 'get_pull_request',
      description: "Reads a pull request's title, body, state, labels, author, head and base.",
      schema: z.object({ pr_number: ItemNumber, repo }),
      run: async (input) => show(await pullRequest(sources, input.repo, input.pr_number), input.repo),
    }),
    list('list_issues', 'issue'),
    list('list_pull_requests', 'pull_request'),
    defineTool({
      name: 'search_issues',
      description: "Searches this repository's other issues and pull requests, open and closed, best match first.",
      schema: z.object({
        query: z.string().trim().min(1).max(256).describe('GitHub search syntax, such as: timeout is:issue label:bug'),
        repo,
      }),
      async run(input) {
        const { total, found } = await readerFor(sources, input.repo).search(input.query);
        const others = found.filter(({ number }) => !isTarget(sources, input.repo, number));
        const more = total > found.length ? ` There are ${total - found.length} more: narrow the query.` : '';
        return [`Matches: ${others.length}.${more}`, ...listing('matches', rows(others, input.repo, true))];
      },
    }),
  ];
}
