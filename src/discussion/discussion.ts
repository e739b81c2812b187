import { UserError } from '../errors.ts';
import { HELD, splitMarkers, WRITTEN } from '../formats/markers.ts';
import { type RunRecord, readStatus } from '../formats/status.ts';
import { canWrite, type ItemTarget } from '../formats/task.ts';
import type { Authored, Comment, GitHubReader, Review, Thread } from '../github/reader.ts';

/** An earlier run, as its status comment records it. */
export interface EarlierRun extends RunRecord {
  report: string;
}

type Text = Pick<Authored, 'author' | 'body'>;

/** `byRun` is true of what one of our runs posted. */
export type Attributed<T> = T & { byRun?: boolean };

/** What people and earlier runs have said on one item. Our own records are not part of it: they become `runs`. */
export interface Discussion {
  comments: Attributed<Comment>[];
  reviews: Attributed<Review>[];
  threads: Thread[];
  runs: EarlierRun[];
}

/** What a run wrote is as good as what it had read, even where it wrote into a maintainer's own text. */
export function isTrusted({ author, body, byRun }: Attributed<Text>): boolean {
  return !WRITTEN.find(body)?.untrusted && (byRun || canWrite(author));
}

/** Finalize may post as an App, which only the status comments of earlier runs name. */
export async function attribute<T extends Text>(
  github: GitHubReader,
  runs: readonly EarlierRun[],
  entry: T,
): Promise<Attributed<T>> {
  const { login } = entry.author;
  if (!WRITTEN.read(entry.body)) return entry;
  return { ...entry, byRun: runs.some(({ account }) => account === login) || (await github.isOwn(login)) };
}

export async function readDiscussion(
  github: GitHubReader,
  item: Pick<ItemTarget, 'kind' | 'number'>,
): Promise<Discussion> {
  const isPull = item.kind === 'pull_request';
  const [timeline, reviews, threads] = await Promise.all([
    github.comments(item.number),
    isPull ? github.reviews(item.number) : [],
    isPull ? github.threads(item.number) : [],
  ]);
  const comments: Comment[] = [];
  const runs: EarlierRun[] = [];
  for (const comment of timeline) {
    const status = readStatus(comment.body);
    const isRecord = (status || HELD.read(comment.body)) && (await github.isOwn(comment.author.login));
    if (!isRecord) comments.push(comment);
    else if (status) runs.push({ ...status, report: splitMarkers(comment.body).text });
  }

  const attributed = <T extends Text>(entries: T[]) =>
    Promise.all(entries.map((each) => attribute(github, runs, each)));
  return {
    runs,
    comments: await attributed(comments),
    // Each reply in a thread makes an empty review of its own.
    reviews: await attributed(reviews.filter(({ body, state }) => body || state !== 'COMMENTED')),
    threads: await Promise.all(threads.map(async (each) => ({ ...each, comments: await attributed(each.comments) }))),
  };
}

/** None if there is no such item: a branch's name does not prove that its issue exists. */
export async function readRuns(github: GitHubReader, number: number): Promise<EarlierRun[]> {
  try {
    return (await readDiscussion(github, { kind: 'issue', number })).runs;
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

/** What people with write access, and our own runs, have said. */
export function fromTheTeam(discussion: Discussion): Discussion {
  return narrow(discussion, ({ author, byRun }) => byRun || canWrite(author)).kept;
}

/** The discussion without the entries that `keep` turns down, and how many those were. */
export function narrow(discussion: Discussion, keep: (entry: Attributed<Comment>) => boolean) {
  const threads = discussion.threads.map((thread) => ({ ...thread, comments: thread.comments.filter(keep) }));
  const kept: Discussion = {
    runs: discussion.runs,
    comments: discussion.comments.filter(keep),
    reviews: discussion.reviews.filter(keep),
    threads: threads.filter(({ comments }) => comments.length > 0),
  };
  return { kept, dropped: entriesOf(discussion).length - entriesOf(kept).length };
}

export function entriesOf({ comments, reviews, threads }: Discussion): Attributed<Comment>[] {
  return [...comments, ...reviews, ...threads.flatMap((thread) => thread.comments)];
}

/** Whether it was posted or edited after a time. */
export function changedAfter({ createdAt, editedAt }: Comment, time: string | null): boolean {
  return time !== null && Date.parse(editedAt ?? createdAt) > Date.parse(time);
}
