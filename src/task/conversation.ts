import { createHash } from 'node:crypto';
import {
  type Attributed,
  changedAfter,
  type Discussion,
  type EarlierRun,
  isTrusted,
  narrow,
} from '../discussion/discussion.ts';
import { commentPassage, itemPassage, reviewPassage, threadPassages, threadPlace } from '../discussion/passages.ts';
import type { AgentTask, ItemTarget, Passage } from '../formats/task.ts';
import type { Comment, Thread } from '../github/reader.ts';
import { sanitiseInbound } from '../text/inbound.ts';
import { truncate } from '../text/quote.ts';
import { commandText } from './grammar.ts';
import type { Trigger } from './trigger.ts';

/** Characters of discussion in the first prompt, besides the item's own text, which is always whole. */
const MAX_DISCUSSION = 60_000;
const MAX_PASSAGE = 8_000;
/** Room for the line that says who wrote a passage, and when. */
const LABEL = 120;

interface ConversationOptions {
  target: Attributed<ItemTarget>;
  discussion: Discussion;
  /** On this item and, for a work branch's pull request, on its issue before that. */
  runs: readonly EarlierRun[];
  agent: string;
  trigger: Trigger;
  isFork: boolean;
}

/** The item and its discussion as they stood at the command, then what became of the agent's last Proposal. */
export function conversationOf(options: ConversationOptions): AgentTask['conversation'] {
  const { target, runs, agent, trigger, isFork } = options;
  const discussion = datedByReview(options.discussion, trigger);
  const moment = trigger.commandedAt ?? null;
  const posted = narrow(discussion, (entry) => !changedAfter({ ...entry, editedAt: null }, moment)).kept;
  const holdsCommand = ({ comments }: Thread) =>
    comments.some(({ id, review }) => id === trigger.commentId || (review && review === trigger.reviewId));
  const relevant = {
    ...posted,
    // This command's text is the Task's request, and a bare one says nothing. A review comment stays in its thread.
    comments: posted.comments.filter(({ id, body }) => id !== trigger.commentId && commandText(body) !== ''),
    threads: posted.threads.filter((thread) => !thread.resolved || holdsCommand(thread)),
  };
  const unedited = narrow(relevant, (entry) => !changedAfter(entry, moment));
  const fitting = withinSize(unedited.kept, holdsCommand);
  const shown = narrow(unedited.kept, (entry) => fitting.has(entry));

  const tool = target.kind === 'issue' ? 'get_issue_comments' : 'get_pr_review_and_comments';
  const resolved = posted.threads.length - relevant.threads.length;
  const notes = [
    resolved > 0 && `Resolved threads: ${resolved}. ${tool} reads them, with show_resolved.`,
    shown.dropped > 0 && `Comments left out for size: ${shown.dropped}. ${tool} reads them.`,
    unedited.dropped > 0 && `Comments left out because they were edited after the command: ${unedited.dropped}.`,
  ];
  const passages = [
    itemPassage(target),
    ...oldestFirst(shown.kept, isFork).map(shorten),
    ...notes.flatMap((text) => (text ? { source: 'a note on this discussion', trusted: true, text } : [])),
    ...lastReports(runs, agent),
  ];
  return keyed(passages);
}

export function keyed(passages: readonly Passage[]): AgentTask['conversation'] {
  return passages.map((passage) => ({ ...passage, key: keyOf(passage) }));
}

/** A review's comments appear with its summary, though GitHub may stamp them a moment later. */
function datedByReview(discussion: Discussion, { reviewId, commandedAt }: Trigger): Discussion {
  if (!reviewId || !commandedAt) return discussion;
  const dated = (comment: Comment) => (comment.review === reviewId ? { ...comment, createdAt: commandedAt } : comment);
  return {
    ...discussion,
    threads: discussion.threads.map((each) => ({ ...each, comments: each.comments.map(dated) })),
  };
}

/** What fits. However much strangers write, they cannot push out what people with write access said. */
function withinSize({ comments, reviews, threads }: Discussion, holdsCommand: (thread: Thread) => boolean) {
  const candidates = [
    ...[...comments, ...reviews].map((entry) => ({ entry, thread: null, rank: isTrusted(entry) ? 2 : 4 })),
    ...threads.flatMap((thread) =>
      thread.comments.map((entry) => ({
        entry,
        thread,
        rank: (holdsCommand(thread) ? 0 : 1) + (isTrusted(entry) ? 0 : 2),
      })),
    ),
  ];
  candidates.reverse().sort((a, b) => a.rank - b.rank || timeOf(b.entry) - timeOf(a.entry));

  const fitting = new Set<Comment | Thread>();
  let room = MAX_DISCUSSION;
  for (const { entry, thread } of candidates) {
    const place = thread && !fitting.has(thread) ? threadPlace(thread).length + LABEL : 0;
    const size = place + Math.min(entry.body.length, MAX_PASSAGE) + LABEL;
    if (size > room) continue;
    room -= size;
    fitting.add(entry).add(thread ?? entry);
  }
  return fitting;
}

function oldestFirst({ comments, reviews, threads }: Discussion, isFork: boolean): Passage[] {
  const groups = [
    ...comments.map((comment) => ({ first: comment, passages: [commentPassage(comment)] })),
    ...reviews.map((review) => ({ first: review, passages: [reviewPassage(review)] })),
    ...threads.map((thread) => ({ first: thread.comments[0], passages: threadPassages(thread, !isFork) })),
  ];
  return groups.sort((a, b) => timeOf(a.first) - timeOf(b.first)).flatMap(({ passages }) => passages);
}

function timeOf(entry: Comment | undefined): number {
  return Date.parse(entry?.createdAt ?? '');
}

export function shorten(passage: Passage): Passage {
  if (passage.text.length <= MAX_PASSAGE) return passage;
  return { ...passage, source: `${passage.source}, cut short`, text: truncate(passage.text, MAX_PASSAGE) };
}

/** The Report of this agent's last run, and of any approval of what it held. */
function lastReports(runs: readonly EarlierRun[], agent: string): Passage[] {
  const finished = runs.filter((run) => run.finished);
  const last = finished.findLastIndex((run) => run.agent === agent);
  if (last < 0) return [];
  return finished
    .filter((run, index) => index === last || (index > last && run.approved))
    .map((run) => ({
      source: run.agent === agent ? `what became of your last run (${run.run})` : `an approval since (run ${run.run})`,
      trusted: !run.untrusted,
      ...(run.untrusted && { by_untrusted_run: true as const }),
      text: truncate(sanitiseInbound(run.report), MAX_PASSAGE),
    }));
}

function keyOf({ source, text }: Passage): string {
  return createHash('sha256').update(`${source}\n${text}`).digest('hex').slice(0, 16);
}
