import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../errors.ts';
import type { Git, Remote } from '../git/git.ts';

const MAX_DEPTH = 5;
const LITERAL = { GIT_LITERAL_PATHSPECS: '1' };

interface Sources {
  remote: Remote;
  /** The user's or the job's own checkout, which may hold private submodules that our token cannot read. */
  checkedOut: string;
  /** This runs outside the box, so a fork's .gitmodules may name only public repositories on our own server. */
  isFork: boolean;
}

/** Checks out the submodules, and gives a notice for each that it could not. */
export async function fetchSubmodules(git: Git, sources: Sources, depth = 1): Promise<string[]> {
  if (depth > MAX_DEPTH || !existsSync(join(git.dir, '.gitmodules'))) return [];
  const notices: string[] = [];
  const listing = ['config', '-z', '--file', '.gitmodules', '--get-regexp', '^submodule\\..*\\.path$'];
  for (const entry of await git.list(listing).catch(() => [])) {
    const [pathKey = '', path = ''] = entry.split('\n');
    const inner = { ...sources, checkedOut: join(sources.checkedOut, path) };
    try {
      await fetchOne(git, path, pathKey.replace(/path$/, 'url'), inner);
      notices.push(...(await fetchSubmodules(git.at(join(git.dir, path)), inner, depth + 1)));
    } catch (error) {
      notices.push(`The submodule ${path} is missing from the agent's checkout: ${messageOf(error)}`);
    }
  }
  return notices;
}

async function fetchOne(git: Git, path: string, urlKey: string, sources: Sources): Promise<void> {
  const { remote, checkedOut, isFork } = sources;
  await git.run(['submodule', '--quiet', 'init', '--', path], { env: LITERAL });
  const declared = await git.run(['config', '--get', urlKey]);
  const commit = await git.run(['rev-parse', `HEAD:${path}`]);
  const isAtHand = existsSync(join(checkedOut, '.git')) && (await git.at(checkedOut).test(['cat-file', '-e', commit]));
  // From a plain path git would make hard links, through which the box could change the originals.
  const url = isAtHand ? pathToFileURL(checkedOut).href : remoteUrl(declared, sources);
  await git.run(['submodule', '--quiet', 'update', '--checkout', '--', path], {
    config: { [urlKey]: url, 'protocol.file.allow': isAtHand ? 'always' : 'never' },
    env: LITERAL,
    ...(!isFork && { remote }),
  });
  // A submodule of this one may give its URL relative to it.
  await git.at(join(git.dir, path)).run(['config', 'remote.origin.url', declared]);
}

function remoteUrl(declared: string, { remote, isFork }: Sources): string {
  if (isAbsolute(remote.url)) throw new Error('check it out first, with git submodule update --init --recursive.');
  const { origin, host, hostname } = new URL(remote.url);
  const url = declared.replace(/^(?:ssh:\/\/)?git@([^:/]+)[:/]/, (ssh, name) =>
    name === hostname ? `${origin}/` : ssh,
  );
  if (url.startsWith(`${origin}/`) || (!isFork && url.startsWith('https://'))) return url;
  throw new Error(`${declared} is not on ${host}. Check it out in an earlier step of the job.`);
}
