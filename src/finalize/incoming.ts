import { Refusal } from '../errors.ts';
import { type Commit, newCommits } from '../git/commits.ts';
import { GitError } from '../git/git.ts';
import { objectSizes } from '../git/objects.ts';
import type { Bundle } from './bundle.ts';
import type { FreshRepository } from './repository.ts';

const MAX_COMMITS = 500;
const MAX_MERGES = 20;
const MAX_COMMIT_BYTES = 100_000;

/** Unpacks the bundle beside as much history as it builds on. */
export async function receive(repository: FreshRepository, { tip, prerequisites, pack }: Bundle): Promise<void> {
  if (!(await repository.deepenUntil(async () => (await repository.missing(prerequisites)).length === 0))) {
    // A branch may have been rewritten during the run. No branch reaches these commits, so they count as new.
    await repository.fetchObjects('commit', prerequisites);
  }
  await repository.unpack(pack);
  if ((await repository.git.run(['cat-file', '-t', tip]).catch(() => '')) !== 'commit') {
    throw new Refusal("The bundle's ref names no commit.");
  }
}

/** The commits that `tip` reaches and none of `known` does, parents first, with the history that their merges need. */
export async function commitsBeyond(repository: FreshRepository, tip: string, known: string[]): Promise<Commit[]> {
  let commits: Commit[] = [];
  await repository.deepenUntil(async () => {
    commits = await listWithinLimits(repository, tip, known);
    for (const { parents } of commits) {
      const [first = '', second] = parents;
      if (second && !(await repository.relates(first, second))) return false;
    }
    return true;
  });
  const root = commits.find(({ parents }) => parents.length === 0);
  if (root) throw new Refusal(`The bundle holds unrelated history: commit ${root.id} has no parent.`);
  return commits;
}

export async function listWithinLimits(repository: FreshRepository, tip: string, known: string[]): Promise<Commit[]> {
  const ids = await repository.commits([`--max-count=${MAX_COMMITS + 1}`, tip, '--not', ...known]).catch((error) => {
    throw error instanceof GitError ? new Refusal("The bundle is incomplete: a commit's parent is missing.") : error;
  });
  if (ids.length > MAX_COMMITS) throw new Refusal(`The bundle holds more than ${MAX_COMMITS} new commits.`);
  for (const [id, size] of await objectSizes(repository.git, ids)) {
    if (size > MAX_COMMIT_BYTES) throw new Refusal(`The message of commit ${id} is over ${MAX_COMMIT_BYTES} bytes.`);
  }
  const commits = await newCommits(repository.git, tip, known);
  const merges = commits.filter(({ parents }) => parents.length > 1);
  if (merges.length > MAX_MERGES) throw new Refusal(`The bundle holds more than ${MAX_MERGES} merges.`);
  const octopus = merges.find(({ parents }) => parents.length > 2);
  if (octopus) throw new Refusal(`Commit ${octopus.id} merges more than two parents.`);
  return commits;
}
