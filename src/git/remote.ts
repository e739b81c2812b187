import type { Environment } from '../environment.ts';
import { type Git, GitError, type Remote } from './git.ts';
import { trackingRef } from './refs.ts';

const DENIED = /returned error: 403|could not read Username|Authentication failed/;

/** Whether the server turned the token away, so that another try is no use. */
export function isDenied(error: unknown): boolean {
  return error instanceof GitError && DENIED.test(error.stderr);
}

/** A checkout's `owner/name` on GitHub, found as gh finds it: from GH_REPO, or else from the remote `origin`. */
export async function repositoryName(git: Git, host: Environment): Promise<string | undefined> {
  const url = host.GH_REPO || (await git.run(['config', '--get', 'remote.origin.url']).catch(() => ''));
  return /(?:^|[:/])(\w[\w.-]*\/[\w.-]+?)(?:\.git)?\/?$/.exec(url)?.[1];
}

/** Fetches these commits or refspecs, and touches no other ref. */
export async function fetchOnly(git: Git, remote: Remote, wanted: readonly string[]): Promise<void> {
  const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
  await git.run(['fetch', ...flags, '--', remote.url, ...wanted], { remote });
}

/** Fetches the branches to their tracking refs, and with them these commits and every tag. */
export async function fetchBranches(
  git: Git,
  remote: Remote,
  branches: readonly string[],
  commits: readonly string[] = [],
): Promise<void> {
  const wanted = [...commits, ...branches.map((name) => `+refs/heads/${name}:${trackingRef(name)}`)];
  // One pack is quicker to copy than loose objects.
  const config = { 'fetch.unpackLimit': '1' };
  // Unforced, a tag that has moved since the last fetch, as `nightly` does, would fail this one.
  const flags = ['--quiet', '--tags', '--force', '--update-shallow'];
  await git.run(['fetch', ...flags, '--', remote.url, ...wanted], { remote, config });
}

/** Never forces. A dry run gets as far as the server's check of the token, and sends nothing. */
export async function pushRef(
  git: Git,
  remote: Remote,
  commit: string,
  ref: string,
  { dryRun = false } = {},
): Promise<void> {
  await git.run(['push', dryRun ? '--dry-run' : '--quiet', '--', remote.url, `${commit}:${ref}`], { remote });
}
