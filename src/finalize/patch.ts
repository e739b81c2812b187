import { copyFile, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { BUNDLE_REF, MEGABYTE } from '../formats/proposal.ts';
import type { PushResult } from '../formats/report.ts';
import type { Change, Commit } from '../git/commits.ts';
import type { Secrets } from '../text/secrets.ts';
import { fetchOldContent } from './content.ts';
import type { FreshRepository } from './repository.ts';

const MAX_PATCH_BYTES = MEGABYTE;
const MAX_SHOWN_BYTES = 16_000;

/** Puts a file where a person can get it. Gives the commands that fetch it, and its path after that. */
export type Keep = (file: string) => Promise<{ fetch: string[]; path: string }>;

export const keepOnDisk: Keep = async (file) => {
  const path = join(await mkdtemp(join(tmpdir(), 'strands-patch-')), basename(file));
  await copyFile(file, path);
  return { fetch: [], path };
};

interface PatchOptions {
  repository: FreshRepository;
  commits: readonly Commit[];
  changes: readonly Change[];
  bundle: string;
  keep: Keep;
  secrets: Secrets;
}

/** Keeps commits that were not pushed: as a patch or, if no patch can hold them, as their bundle. */
export async function keepPatch(options: PatchOptions): Promise<NonNullable<PushResult['patch']>> {
  const { repository, commits, bundle, keep, secrets } = options;
  const patch = commits.some(({ parents }) => parents.length > 1) ? null : await formatPatch(options);
  if (!patch) {
    const { fetch, path } = await keep(bundle);
    return { commands: ['git fetch', ...fetch, `git pull --no-rebase ${path} ${BUNDLE_REF}`].join('\n') };
  }
  const file = join(repository.git.dir, 'changes.patch');
  await writeFile(file, patch);
  const { fetch, path } = await keep(file);
  const commands = [...fetch, `git am --3way --keep-cr ${path}`].join('\n');
  // The commits add no secret, but the lines around and before their changes may hold one.
  const text = patch.length <= MAX_SHOWN_BYTES && patch.toString();
  return text && !secrets.foundIn(text) ? { commands, text } : { commands };
}

/** Null if it is too long: a small bundle can put one large file at thousands of paths. */
async function formatPatch({ repository, commits, changes }: PatchOptions): Promise<Buffer | null> {
  await fetchOldContent(repository, changes);
  const range = [`-${commits.length}`, `${commits.at(-1)?.id}`];
  const args = ['format-patch', '--stdout', '--no-stat', '--no-signature', '--no-renames', ...range];
  // Comparing large files line by line takes many times their size in memory.
  const config = { 'core.bigFileThreshold': '1m' };
  const read = async (stdout: AsyncIterable<Buffer>) => {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of stdout) {
      size += chunk.length;
      if (size > MAX_PATCH_BYTES) throw new RangeError('The patch is too long.');
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  };
  return repository.git.stream(args, read, { config }).catch((error) => {
    if (error instanceof RangeError) return null;
    throw error;
  });
}
