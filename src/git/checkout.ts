import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Environment } from '../environment.ts';
import type { Git, Remote } from './git.ts';

/** A repository with a working tree: the user's, or a copy that no box has had yet. */

export function rootOf(git: Git): Promise<string> {
  return git.run(['rev-parse', '--show-toplevel']);
}

export function gitDirOf(git: Git): Promise<string> {
  return git.run(['rev-parse', '--absolute-git-dir']);
}

/** The address that the user commits with in their own checkout. `Git` would not read their configuration. */
export async function userAddress(dir: string, host: Environment): Promise<string | null> {
  const asked = promisify(execFile)('git', ['config', 'user.email'], { cwd: dir, env: host });
  const address = (await asked.catch(() => null))?.stdout.trim() ?? '';
  return /^[^\s<>]+$/.test(address) ? address : null;
}

export async function setConfig(git: Git, settings: Readonly<Record<string, string>>): Promise<void> {
  for (const [key, value] of Object.entries(settings)) await git.run(['config', '--', key, value]);
}

/** Makes or moves the branch, and overwrites the files that are in the way. */
export async function checkOutAt(git: Git, branch: string, commit: string): Promise<void> {
  await git.run(['checkout', '--quiet', '--force', '-B', branch, commit, '--']);
}

export async function resetToHead(git: Git): Promise<void> {
  await git.run(['reset', '--quiet', '--hard']);
}

/** Writes these files of the index, which must be absent, with their content from another folder of objects. */
export async function checkOutFrom(git: Git, objects: string, paths: readonly string[]): Promise<void> {
  const options = { input: paths.join('\0'), env: { GIT_OBJECT_DIRECTORY: objects } };
  await git.run(['--no-replace-objects', 'checkout-index', '-z', '--stdin'], options);
}

export function trackedFiles(git: Git): Promise<string[]> {
  return git.list(['ls-files', '-z']);
}

/** The ignored ones too. */
export function untrackedFiles(git: Git): Promise<string[]> {
  return git.list(['ls-files', '-z', '--others']);
}

/** The same with a wholly untracked folder as one entry, in a checkout that another user may own. */
export function untrackedEntries(git: Git): Promise<string[]> {
  return git.list(['ls-files', '-z', '--others', '--directory'], { config: { 'safe.directory': '*' } });
}

/** Whether a tracked file with one of these names, in any folder, holds this text. */
export function anyFileHolds(git: Git, names: readonly string[], text: string): Promise<boolean> {
  return git.test([
    'grep',
    '--quiet',
    '--fixed-strings',
    '-e',
    text,
    '--',
    ...names.map((name) => `:(glob)**/${name}`),
  ]);
}

/** The line of an ignore file that matches this path. A line break cannot be spelt there, nor can bytes that are not UTF-8. */
export function ignorePattern(path: string): string {
  return `/${path
    .replace(/[\\*?[ ]/g, '\\$&')
    .replace(/[\r\n]/g, '?')
    .replace(/\ufffd+/g, '*')}`;
}

/** Has git leave alone the tracked files that the patterns in an ignore file match. */
export async function skipMatching(git: Git, patternFile: string): Promise<void> {
  const input = await git.bytes(['ls-files', '-z', '--cached', '--ignored', `--exclude-from=${patternFile}`]);
  await git.run(['update-index', '--skip-worktree', '-z', '--stdin'], { input });
}

export async function hasLfsFiles(git: Git): Promise<boolean> {
  return (await git.list(['ls-files', '-z', '--', ':(attr:filter=lfs)'])).length > 0;
}

/** Naming the server overrides .lfsconfig, which a fork could aim anywhere. */
export async function pullLfsFiles(git: Git, remote: Remote, server: string): Promise<void> {
  await git.run(['lfs', 'install', '--local', '--skip-repo']);
  await git.run(['lfs', 'pull'], { remote, config: { 'lfs.url': server } });
}
