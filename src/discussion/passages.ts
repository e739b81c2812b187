/** How GitHub's text is put to the model, in the first prompt and in tool results alike. */

import { WRITTEN } from '../formats/markers.ts';
import type { ItemTarget, Passage, Person } from '../formats/task.ts';
import { TARGET_NAMES } from '../formats/task.ts';
import type { Authored, Comment, Item, Review, Thread } from '../github/reader.ts';
import { RUNNING_LABEL } from '../github/status.ts';
import { sanitiseInbound } from '../text/inbound.ts';
import { stripInvisible } from '../text/invisible.ts';
import { withoutNotification } from '../text/mail.ts';
import { truncate } from '../text/quote.ts';
import { type Attributed, isTrusted } from './discussion.ts';

/** A hunk runs from its start down to the line in question, which may be hundreds of lines. */
const HUNK_LINES = 6;
const MAX_RANGE_LINES = 60;
const HUNK_WIDTH = 200;

export function signature({ login, role }: Person): string {
  return `@${login} (${role === 'read' || role === 'none' ? 'no write access' : role})`;
}

export function stateOf(item: Item): string {
  if (item.kind === 'issue') return item.state;
  return item.merged ? 'merged' : item.draft && item.state === 'open' ? 'an open draft' : item.state;
}

export function labelsOf({ labels }: Pick<Item, 'labels'>): string[] {
  return labels.filter((label) => label !== RUNNING_LABEL);
}

/** `what` goes into the label outside the fence, so it must quote nobody. */
export function passage(what: string, entry: Attributed<Pick<Authored, 'author' | 'body'>>): Passage {
  const by = entry.byRun ? 'an earlier /strands run' : signature(entry.author);
  return {
    source: `${what} by ${by}`,
    trusted: isTrusted(entry),
    ...(WRITTEN.find(entry.body)?.untrusted && { by_untrusted_run: true }),
    text: sanitiseInbound(entry.body)
      .replace(/^\s*\n/, '')
      .trimEnd(),
  };
}

export function itemPassage(item: Attributed<ItemTarget>): Passage {
  const { text, ...origin } = passage(`${TARGET_NAMES[item.kind]} #${item.number}`, item);
  return { ...origin, text: `Title: ${stripInvisible(item.title)}\n\n${text || '(no description)'}` };
}

export function commentPassage(comment: Comment): Passage {
  return passage(`comment ${comment.id} of ${toTheMinute(comment.createdAt)}`, ownWords(comment));
}

export function reviewPassage(review: Review): Passage {
  const verdict = review.state.toLowerCase().replace('_', ' ');
  const body = review.body || '(no text)';
  const at = review.commit ? ` at commit ${review.commit.slice(0, 12)}` : '';
  return passage(`review (${verdict})${at} of ${toTheMinute(review.createdAt)}`, { ...review, body });
}

/** The thread's place, whose path and code are the work of whoever pushed the branch, and then its comments. */
export function threadPassages(thread: Thread, codeIsTrusted: boolean): Passage[] {
  const state = `${thread.resolved ? 'resolved' : 'open'}${thread.outdated ? ', outdated' : ''}`;
  return [
    { source: `thread ${thread.number} (${state})`, trusted: codeIsTrusted, text: threadPlace(thread) },
    ...thread.comments.map((comment) => {
      const where = comment.id === thread.number ? '' : ` in thread ${thread.number}`;
      return passage(`review comment ${comment.id}${where} of ${toTheMinute(comment.createdAt)}`, ownWords(comment));
    }),
  ];
}

export function threadPlace({ path, line, startLine, hunk }: Thread): string {
  const span = line && startLine && startLine < line ? line - startLine : 0;
  const code = hunk.split('\n');
  // Removed lines lie among those of a range, and have no number in it.
  const first = code.flatMap((each, index) => (each.startsWith('-') ? [] : index)).at(-1 - span) ?? 0;
  const shown = Math.min(Math.max(span && code.length - first, HUNK_LINES), MAX_RANGE_LINES);
  const lines = [line ? `${path}:${span ? `${startLine}-` : ''}${line}` : path, ...code.slice(-shown)];
  return stripInvisible(lines.map((each) => truncate(each, HUNK_WIDTH)).join('\n')).trimEnd();
}

/** A reply by email quotes a stranger's comment, which must not borrow the trust of whoever replied. */
function ownWords(comment: Attributed<Comment>): Attributed<Comment> {
  return WRITTEN.read(comment.body) ? comment : { ...comment, body: withoutNotification(comment.body) };
}

function toTheMinute(time: string): string {
  return `${time.slice(0, 16)}Z`;
}
