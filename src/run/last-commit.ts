import type { Ending } from '../formats/proposal.ts';
import { AGENT_IDENTITY } from '../git/git.ts';
import type { Baseline } from './baseline.ts';
import { type BoxedGit, type StatusEntry, UNTRACKED } from './boxed-git.ts';

const SUBJECT = 'Additional changes from write operations';
const UNMERGED = /U|AA|DD/;

export type LeftOut = Pick<Ending, 'hidden_files' | 'withheld'>;

interface Options {
  git: BoxedGit;
  leftovers: Baseline;
  /** The tracked files that were hidden from the start, which git is told never to look at. */
  hiddenTracked: Baseline;
  isHidden(path: string): boolean;
}

/** Commits what the agent left uncommitted, and says what it had to leave out. */
export async function makeLastCommit({ git, leftovers, hiddenTracked, isHidden }: Options): Promise<LeftOut> {
  await git.unlock();
  const entries = await git.status('all');
  const hidden = new Set([
    ...[...entries.map(({ path }) => path), ...leftovers.paths].filter(isHidden),
    ...hiddenTracked.paths.filter((path) => !hiddenTracked.untouched(path)),
  ]);
  const isWork = ({ path }: StatusEntry) => !hidden.has(path) && !leftovers.untouched(path);
  const isCommittable = (entry: StatusEntry) => isWork(entry) && !entry.path.endsWith('/');
  const conflicted = entries.some(({ state }) => UNMERGED.test(state));

  let left = entries;
  if (!conflicted && entries.some(isCommittable)) {
    const skipped = entries.filter((entry) => !isCommittable(entry)).map(({ path }) => `:(exclude,literal)${path}`);
    const add = ['add', '--all', '--ignore-errors', '--pathspec-from-file=-', '--pathspec-file-nul'];
    const identity = ['-c', `user.name=${AGENT_IDENTITY.name}`, '-c', `user.email=${AGENT_IDENTITY.email}`];
    // Either may fail for some files or all; whatever is still uncommitted afterwards is reported.
    await git.attempt(add, ['.', ...skipped].join('\0'));
    await git.attempt([...identity, 'commit', '--quiet', '--message', SUBJECT]);
    left = await git.status('all');
  }
  const withheld = left.filter(isWork).map((entry) => ({ path: entry.path, reason: whyLeft(entry, conflicted) }));
  return { hidden_files: [...hidden], withheld };
}

function whyLeft({ state, path }: StatusEntry, conflicted: boolean): string {
  if (conflicted) return 'It was left uncommitted, beside a merge conflict that the agent did not resolve.';
  if (state === UNTRACKED && path.endsWith('/')) return 'It is a git repository of its own.';
  return 'git could not commit it. It is a submodule with changes inside, or a file that git could not read.';
}
