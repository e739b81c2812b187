import type { Environment } from '../log.ts';
import type { Git } from './git.ts';

/** A checkout's `owner/name` on GitHub, found as gh finds it: from GH_REPO, or else from the remote `origin`. */
export async function repositoryName(git: Git, host: Environment): Promise<string | undefined> {
  const url = host.GH_REPO || (await git.run(['config', '--get', 'remote.origin.url']).catch(() => ''));
  return /(?:^|[:/])(\w[\w.-]*\/[\w.-]+?)(?:\.git)?\/?$/.exec(url)?.[1];
}
