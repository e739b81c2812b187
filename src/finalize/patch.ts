import { createWriteStream } from 'node:fs';
import { copyFile, mkdtemp, readFile, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { BUNDLE_REF } from '../formats/proposal.ts';
import type { PushResult } from '../formats/report.ts';
import type { Commit } from '../git/commits.ts';
import type { Git } from '../git/git.ts';

const MAX_SHOWN_BYTES = 16_000;

/** Puts a file where a person can get it. Gives the commands that fetch it, and its path after that. */
export type Keep = (file: string) => Promise<{ fetch: string[]; path: string }>;

export const keepOnDisk: Keep = async (file) => {
  const path = join(await mkdtemp(join(tmpdir(), 'strands-patch-')), basename(file));
  await copyFile(file, path);
  return { fetch: [], path };
};

interface PatchOptions {
  git: Git;
  commits: readonly Commit[];
  bundle: string;
  keep: Keep;
}

/** Keeps commits that were not pushed: as a patch, or as their bundle if there is a merge, which no patch can hold. */
export async function keepPatch({
  git,
  commits,
  bundle,
  keep,
}: PatchOptions): Promise<NonNullable<PushResult['patch']>> {
  if (commits.some(({ parents }) => parents.length > 1)) {
    const { fetch, path } = await keep(bundle);
    return { commands: ['git fetch', ...fetch, `git pull --no-rebase ${path} ${BUNDLE_REF}`].join('\n') };
  }
  const file = join(git.dir, 'changes.patch');
  const args = [
    'format-patch',
    '--stdout',
    '--no-signature',
    '--no-renames',
    `-${commits.length}`,
    `${commits.at(-1)?.id}`,
  ];
  // Comparing large files line by line takes many times their size in memory.
  await git.stream(args, (patch) => pipeline(patch, createWriteStream(file)), {
    config: { 'core.bigFileThreshold': '1m' },
  });
  const { fetch, path } = await keep(file);
  const commands = [...fetch, `git am --3way --keep-cr ${path}`].join('\n');
  return (await stat(file)).size > MAX_SHOWN_BYTES ? { commands } : { commands, text: await readFile(file, 'utf8') };
}
