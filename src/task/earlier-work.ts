import { isTrusted, readDiscussion } from '../discussion/discussion.ts';
import { commentPassage, itemPassage, reviewPassage, stateOf } from '../discussion/passages.ts';
import { ATTENTION, WRITTEN } from '../formats/markers.ts';
import { canWrite, type Passage, type Person, TARGET_NAMES } from '../formats/task.ts';
import { ATTENTION_LABEL } from '../github/attention.ts';
import { isBot } from '../github/bots.ts';
import { claimedItems } from '../github/own-items.ts';
import type { GitHubReader, Item, Summary } from '../github/reader.ts';
import { sanitiseInbound } from '../text/inbound.ts';
import { truncate } from '../text/quote.ts';
import { shorten } from './conversation.ts';
import { commandText } from './grammar.ts';

// What an agent's earlier runs on the repository have left there, and what people have said to it.

const MAX_CLOSED = 5;
const MAX_CLOSED_BODY = 2_000;
const MAX_REMARKS = 10;

/** Finalize may write as an App or with a person's token. Only it knows which, and it judges each author again. */
export async function ownItems(github: GitHubReader, agent: string): Promise<Item[]> {
  const mayBeOurs = ({ author }: { author: Person }) => isBot(author.login) || canWrite(author);
  const claimed = (await claimedItems(github, agent)).filter(mayBeOurs);
  const { open = [], closed = [] } = Object.groupBy(claimed, ({ state }) => state);
  const whole = (item: Summary) =>
    item.kind === 'issue' ? { ...item, kind: item.kind, url: '' } : github.item(item.number);
  return Promise.all([...closed.slice(-MAX_CLOSED), ...open].map(whole));
}

/** Strangers' comments are left out, or any of them could take the network from every later run. */
export async function itemPassages(github: GitHubReader, item: Item): Promise<Passage[]> {
  const isOpen = item.state === 'open';
  // A person who adds a line at the end has not made the text above it any more or less trustworthy.
  const trusted = WRITTEN.find(item.body)?.untrusted === false;
  const { text } = itemPassage(item);
  const own: Passage = {
    source: `your ${TARGET_NAMES[item.kind]} #${item.number} (${stateOf(item)})`,
    trusted,
    ...(!trusted && { by_untrusted_run: true }),
    text: isOpen ? text : truncate(text, MAX_CLOSED_BODY),
  };
  // Closing an item must be enough to stop its text from making each run untrusted.
  const withheld = { source: own.source, trusted: true, text: 'Not shown, as its run had read untrusted text.' };
  return [isOpen || trusted ? own : withheld, ...(await remarksOn(github, item))];
}

/** The last things that people with write access, and trusted runs, said there. */
async function remarksOn(github: GitHubReader, item: Pick<Summary, 'kind' | 'number'>): Promise<Passage[]> {
  const { comments, reviews, threads } = await readDiscussion(github, item);
  const said = [
    ...[...comments, ...threads.flatMap((thread) => (thread.resolved ? [] : thread.comments))]
      .filter(({ body }) => commandText(body) === null)
      .map((entry) => ({ entry, passage: commentPassage(entry) })),
    ...reviews.map((entry) => ({ entry, passage: reviewPassage(entry) })),
  ].sort((a, b) => Date.parse(a.entry.createdAt) - Date.parse(b.entry.createdAt));
  const shown = said.filter(({ entry }) => isTrusted(entry)).slice(-MAX_REMARKS);
  const tool = item.kind === 'issue' ? 'get_issue_comments' : 'get_pr_review_and_comments';
  const note = `Comments left out, as older or untrusted: ${said.length - shown.length}. ${tool} reads them.`;
  return [
    ...shown.map(({ passage }) => shorten({ ...passage, source: `on #${item.number}, ${passage.source}` })),
    ...(said.length > shown.length ? [{ source: `a note on #${item.number}`, trusted: true, text: note }] : []),
  ];
}

/** What did not arrive, or what the agent asked, and the answers. */
export async function attentionPassages(github: GitHubReader, agent: string): Promise<Passage[]> {
  for (const issue of await github.labelled(ATTENTION_LABEL)) {
    const record = ATTENTION.find(issue.body);
    if (record?.agent !== agent || !(await github.isOwn(issue.author.login))) continue;
    const isOpen = issue.state === 'open';
    const report: Passage = {
      source: `what became of your run ${record.run}, as #${issue.number} reports it`,
      trusted: !record.untrusted,
      ...(record.untrusted && { by_untrusted_run: true }),
      text: sanitiseInbound(issue.body),
    };
    return [
      ...(isOpen || (record.waiting && report.trusted) ? [shorten(report)] : []),
      ...(isOpen || record.waiting ? await remarksOn(github, issue) : []),
    ];
  }
  return [];
}
