import { canWrite, type Person, type Target } from '../formats/task.ts';
import { splitMarkers } from '../github/markers.ts';
import type { Comment, GitHubReader, Review, Thread } from '../github/reader.ts';
import { isBot } from '../github/roles.ts';
import { HELD, readStatus, type Status } from '../github/status.ts';

/** An earlier run, as its status comment records it. */
export interface Run extends Status {
  report: string;
}

/** `run` is set on what one of our runs wrote. */
export type Attributed<T> = T & { run?: Pick<Run, 'agent' | 'untrusted'> | undefined };

/** What people and earlier runs have said on one item. Our own records are not part of it: they become `runs`. */
export interface Discussion {
  comments: Attributed<Comment>[];
  reviews: Attributed<Review>[];
  threads: Thread[];
  runs: Run[];
}

/** What a run wrote is as good as what it had read. */
export function isTrusted({ author, run }: Attributed<{ author: Person }>): boolean {
  return run ? !run.untrusted : canWrite(author);
}

export async function readDiscussion(github: GitHubReader, item: Pick<Target, 'kind' | 'number'>): Promise<Discussion> {
  const isPull = item.kind === 'pull_request';
  const [timeline, reviews, threads] = await Promise.all([
    github.comments(item.number),
    isPull ? github.reviews(item.number) : [],
    isPull ? github.threads(item.number) : [],
  ]);
  const comments: Comment[] = [];
  const runs: Run[] = [];
  for (const comment of timeline) {
    const status = readStatus(comment.body);
    const isRecord = (status || HELD.read(comment.body)) && (await github.isOwn(comment.author.login));
    if (!isRecord) comments.push(comment);
    else if (status) runs.push({ ...status, report: splitMarkers(comment.body).text });
  }

  // The address of a write ends in an anchor that names it. This holds whichever account finalize posted as.
  const anchors = runs.flatMap((run) =>
    (run.applied?.writes ?? []).map(({ url }) => [url?.split('#')[1], run] as const),
  );
  const writers = new Map(anchors);
  const attribute = <T extends Comment>(entry: T, ...names: string[]): Attributed<T> => ({
    ...entry,
    run: isBot(entry.author.login) ? names.map((name) => writers.get(name)).find(Boolean) : undefined,
  });
  return {
    runs,
    comments: comments.map((comment) => attribute(comment, `issuecomment-${comment.id}`)),
    // Each reply in a thread makes an empty review of its own.
    reviews: reviews
      .filter(({ body, state }) => body || state !== 'COMMENTED')
      .map((review) => attribute(review, `pullrequestreview-${review.id}`)),
    threads: threads.map((thread) => ({
      ...thread,
      comments: thread.comments.map((each) =>
        attribute(each, `discussion_r${each.id}`, `pullrequestreview-${each.reviewId}`),
      ),
    })),
  };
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
