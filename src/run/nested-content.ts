import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../errors.ts';
import type { Git, Remote } from '../git/git.ts';

const MAX_DEPTH = 5;

/**
 * Checks out the submodules, and gives a notice for each that it could not. This runs outside the box, so a fork's
 * .gitmodules may name only the repository's own server.
 */
export async function fetchSubmodules(git: Git, remote: Remote, isFork: boolean, depth = 1): Promise<string[]> {
  const notices: string[] = [];
  const listing = ['config', '-z', '--file', '.gitmodules', '--get-regexp', '^submodule\\..*\\.path$'];
  for (const entry of await git.list(listing).catch(() => [])) {
    const [pathKey = '', path = ''] = entry.split('\n');
    const urlKey = pathKey.replace(/path$/, 'url');
    const env = { GIT_LITERAL_PATHSPECS: '1' };
    try {
      await git.run(['submodule', '--quiet', 'init', '--', path], { env });
      const url = submoduleUrl(await git.run(['config', '--get', urlKey]), path, remote, isFork);
      const config = { [urlKey]: url, 'protocol.file.allow': isAbsolute(url) ? 'always' : 'never' };
      await git.run(['submodule', '--quiet', 'update', '--checkout', '--', path], { remote, config, env });
      const inner = git.at(join(git.dir, path));
      if (depth < MAX_DEPTH && existsSync(join(inner.dir, '.gitmodules'))) {
        notices.push(
          ...(await fetchSubmodules(inner, { ...remote, url: isAbsolute(url) ? url : remote.url }, isFork, depth + 1)),
        );
      }
    } catch (error) {
      notices.push(`The submodule ${path} is missing from the agent's checkout: ${messageOf(error)}`);
    }
  }
  return notices;
}

function submoduleUrl(declared: string, path: string, remote: Remote, isFork: boolean): string {
  if (isAbsolute(remote.url)) {
    const checkedOut = join(remote.url, path);
    if (existsSync(join(checkedOut, '.git'))) return checkedOut;
    throw new Error('check it out first, with git submodule update --init --recursive.');
  }
  const server = new URL(remote.url);
  const url = declared.replace(/^(?:ssh:\/\/)?git@([^:/]+)[:/]/, (ssh, host) =>
    host === server.hostname ? `${server.origin}/` : ssh,
  );
  if (url.startsWith(`${server.origin}/`) || (!isFork && url.startsWith('https://'))) return url;
  throw new Error(`${declared} is not on ${server.host}${isFork ? '' : ', and is no https URL'}.`);
}

/** Replaces Git LFS pointers with their files, and gives a notice if it could not. */
export async function fetchLargeFiles(git: Git, remote: Remote): Promise<string[]> {
  if ((await git.list(['ls-files', '-z', '--', ':(attr:filter=lfs)'])).length === 0) return [];
  // Naming the server here overrides .lfsconfig, which a fork could aim anywhere.
  const server = isAbsolute(remote.url)
    ? pathToFileURL(remote.url).href
    : `${remote.url.replace(/(\.git)?$/, '.git')}/info/lfs`;
  try {
    await git.run(['lfs', 'install', '--local', '--skip-repo']);
    await git.run(['lfs', 'pull'], { remote, config: { 'lfs.url': server } });
    return [];
  } catch (error) {
    return [`Git LFS files are only pointers in the agent's checkout. The runner needs git-lfs. ${messageOf(error)}`];
  }
}
