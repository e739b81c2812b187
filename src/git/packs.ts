import type { Readable } from 'node:stream';
import { asLines, type Git, GitError } from './git.ts';

export async function addPack(git: Git, pack: Readable): Promise<void> {
  await git.run(['index-pack', '--stdin'], { input: pack });
}

/** A pack of one commit and its trees, with no blob. */
export async function packOfTrees(git: Git, commit: string): Promise<Buffer> {
  const input = await git.bytes(['rev-list', '--objects', '--no-walk', '--filter=blob:none', commit, '--']);
  return git.bytes(['pack-objects', '--quiet', '--stdout'], { input });
}

/** Packs these objects from one folder of objects into another. */
export async function copyObjects(git: Git, ids: readonly string[], from: string, to: string): Promise<void> {
  // Without a window git looks for no new deltas. It keeps the old ones, but for those against an object that stays behind.
  const args = ['pack-objects', '--quiet', '--window=0', '--delta-base-offset', `${to}/pack/pack`];
  await git.run(args, { input: asLines(ids), env: { GIT_OBJECT_DIRECTORY: from } });
}

/** Bundles what `ref` reaches and `known` does not. No delta builds on a file of more than `maxBaseBytes`. */
export async function writeBundle(
  git: Git,
  file: string,
  { ref, known, maxBaseBytes }: { ref: string; known: readonly string[]; maxBaseBytes: number },
): Promise<void> {
  const config = { 'core.bigFileThreshold': String(maxBaseBytes) };
  await git.run(['bundle', 'create', '--quiet', file, ref, '--not', ...known], { config });
}

/** What git's object check says against a file with this name and content; null if nothing. */
export async function complaintAbout(git: Git, name: string, mode: string, blob: string): Promise<string | null> {
  const tree = await git.run(['mktree', '-z'], { input: `${mode} blob ${blob}\t${name}\0` });
  const pack = await git.bytes(['pack-objects', '--quiet', '--stdout'], { input: `${tree}\n${blob}\n` });
  try {
    await git.run(['index-pack', '--stdin', '--fsck-objects'], { input: pack });
    return null;
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    return /^error[^\n]*[0-9a-f]{40}: (.*)/m.exec(error.stderr)?.[1] ?? error.stderr.trim();
  }
}
