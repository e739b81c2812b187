import { createHash } from 'node:crypto';
import type { AgentTask, Passage, Target } from '../formats/task.ts';
import type { Comment } from '../github/reader.ts';
import { isBot } from '../github/roles.ts';
import { sanitiseInbound } from '../text/inbound.ts';
import { truncate } from '../text/quote.ts';
import { changedAfter, type Discussion, narrow, type Run } from './discussion.ts';
import { commentPassage, itemPassage, reviewPassage, threadCommentPassage, threadPassage } from './passages.ts';
import type { Trigger } from './trigger.ts';

/** Characters of discussion in the first prompt, besides the item's own text, which is always whole. */
const MAX_DISCUSSION = 60_000;
const MAX_PASSAGE = 8_000;

interface ConversationOptions {
  target: Target;
  discussion: Discussion;
  /** On this item and, for a work branch's pull request, on its issue before that. */
  runs: readonly Run[];
  agent: string;
  trigger: Trigger;
  isFork: boolean;
}

/** A comment, a review or a thread: shown whole or not at all. */
interface Entry {
  passages: Passage[];
  time: number;
  /** Lower is kept first. */
  rank: number;
}

/** The item and its discussion as they stood at the command, then what became of the agent's last Proposal. */
export function conversationOf(options: ConversationOptions): AgentTask['conversation'] {
  const { target, discussion, runs, agent, trigger } = options;
  const moment = trigger.commandedAt ?? null;
  const posted = narrow(discussion, (entry) => !changedAfter({ ...entry, editedAt: null }, moment)).kept;
  // The command's own text is the Task's request. A review comment stays, since it opens or carries on a thread.
  posted.comments = posted.comments.filter(({ id }) => id !== trigger.commentId);
  const { kept, dropped: edited } = narrow(posted, (entry) => !changedAfter(entry, moment));
  const entries = toEntries(kept, options);
  const shown = withinSize(entries);

  const reader = target.kind === 'issue' ? 'get_issue_comments' : 'get_pr_review_and_comments';
  const unshown = entries.length - shown.length;
  const resolved = kept.threads.filter((thread) => thread.resolved).length;
  const notes = [
    ...(resolved > 0 ? [`Resolved threads: ${resolved}. ${reader} reads them, with show_resolved.`] : []),
    ...(unshown > 0 ? [`Comments left out for size: ${unshown}. ${reader} reads them.`] : []),
    ...(edited > 0 ? [`Comments left out because they were edited after the command: ${edited}.`] : []),
  ];
  const passages = [
    itemPassage({ ...target, run: creatorOf(target, runs) }),
    ...shown.flatMap((entry) => entry.passages),
    ...notes.map((text) => ({ source: 'a note on this discussion', trusted: true, text })),
    ...lastReports(runs, agent),
  ];
  return passages.map((passage) => ({ ...passage, key: keyOf(passage) }));
}

function toEntries({ comments, reviews, threads }: Discussion, { trigger, isFork }: ConversationOptions): Entry[] {
  const entry = (first: Comment | undefined, passages: Passage[], rank: number): Entry => ({
    passages: passages.map(shorten),
    time: Date.parse(first?.createdAt ?? ''),
    // However much strangers write, they cannot push out what maintainers said.
    rank: passages.some(({ trusted }) => trusted) ? rank : rank + 2,
  });
  return [
    ...comments.map((comment) => entry(comment, [commentPassage(comment)], 2)),
    ...reviews.map((review) => entry(review, [reviewPassage(review)], 2)),
    ...threads.flatMap((thread) => {
      const holdsCommand = thread.comments.some(({ id }) => id === trigger.commentId);
      if (thread.resolved && !holdsCommand) return [];
      const said = thread.comments.map((comment) => threadCommentPassage(thread, comment));
      const { passages, ...order } = entry(thread.comments[0], said, holdsCommand ? 0 : 1);
      return { ...order, passages: [threadPassage(thread, !isFork), ...passages] };
    }),
  ];
}

function shorten(passage: Passage): Passage {
  if (passage.text.length <= MAX_PASSAGE) return passage;
  return { ...passage, source: `${passage.source}, cut short`, text: truncate(passage.text, MAX_PASSAGE) };
}

/** The entries that fit, by rank and then newest first, given back oldest first. */
function withinSize(entries: readonly Entry[]): Entry[] {
  let room = MAX_DISCUSSION;
  const fitting = new Set<Entry>();
  for (const entry of entries.toReversed().sort((a, b) => a.rank - b.rank || b.time - a.time)) {
    const size = entry.passages.reduce((sum, { source, text }) => sum + source.length + text.length, 0);
    if (size > room) continue;
    room -= size;
    fitting.add(entry);
  }
  return entries.filter((entry) => fitting.has(entry)).sort((a, b) => a.time - b.time);
}

/** Any run since may have rewritten the description. */
function creatorOf({ number, author }: Target, runs: readonly Run[]) {
  const creator = isBot(author.login) ? runs.find(({ created }) => created.includes(number)) : undefined;
  return creator && { agent: creator.agent, untrusted: runs.some(({ untrusted }) => untrusted) };
}

/** The Report of this agent's last run, and of any approval of what it held. */
function lastReports(runs: readonly Run[], agent: string): Passage[] {
  const finished = runs.filter((run) => run.finished);
  const last = finished.findLastIndex((run) => run.agent === agent);
  if (last < 0) return [];
  return finished
    .filter((run, index) => index === last || (index > last && run.approved))
    .map((run) => ({
      source: run.agent === agent ? `what became of your last run (${run.run})` : `an approval since (run ${run.run})`,
      trusted: !run.untrusted,
      text: truncate(sanitiseInbound(run.report), MAX_PASSAGE),
    }));
}

function keyOf({ source, text }: Passage): string {
  return createHash('sha256').update(`${source}\n${text}`).digest('hex').slice(0, 16);
}
