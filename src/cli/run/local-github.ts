import { readFile, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, UserError } from '../../errors.ts';
import { rootOf } from '../../git/checkout.ts';
import { Git } from '../../git/git.ts';
import { repositoryName } from '../../git/remote.ts';
import { localReader } from '../../github/local-reader.ts';
import type { GitHubReader } from '../../github/reader.ts';
import { tokenOfUser } from '../../onboard/user-client.ts';
import { parseIssueFile } from '../../task/issue-file.ts';
import { branchReader } from './branch.ts';
import type { LocalContext, RunFlags } from './context.ts';

/** What stands for GitHub in a local run. */
export interface LocalGitHub {
  /** In the root of the user's repository. Nothing that is run with it touches the working tree. */
  git: Git;
  github: GitHubReader;
  /** Null for a run on the repository. */
  number: number | null;
}

export async function openLocalGitHub(
  { repo, issue, branch, base }: RunFlags,
  context: LocalContext,
): Promise<LocalGitHub> {
  const git = await openRepository(repo, context);
  const number = /^#?([1-9]\d{0,8})$/.exec(issue?.trim() ?? '')?.[1];
  if (branch !== undefined) {
    if (number) throw new UserError(`--issue ${number} and --branch each name what to work on. Leave out one.`);
    const description = issue === undefined ? null : await readIssueFile(issue);
    return { git, github: await branchReader({ git, branch, base, description, log: context.log }), number: 1 };
  }
  if (base !== undefined) throw new UserError('--base needs --branch.');
  if (issue === undefined) return { git, github: await readerForRepository(git, context), number: null };
  if (!number) return { git, github: localReader({ git, ...(await readIssueFile(issue)) }), number: 1 };
  const { liveReader } = await import('./live-item.ts');
  return { git, github: await liveReader(git, Number(number), context), number: Number(number) };
}

async function readIssueFile(file: string) {
  const bytes = await readFile(file).catch((error) => {
    throw new UserError(`--issue must be a Markdown file or a number, and ${file} cannot be read: ${messageOf(error)}`);
  });
  return { issue: parseIssueFile(bytes, file), folder: dirname(file) };
}

/** With a token, the agent is shown what its scheduled runs have opened. */
async function readerForRepository(git: Git, context: LocalContext): Promise<GitHubReader> {
  const { host, log } = context;
  if (tokenOfUser(host) && (await repositoryName(git, host))) {
    return (await import('./live-item.ts')).liveReader(git, null, context);
  }
  log.info('This run sees no issues or pull requests. That takes GH_TOKEN, and an origin on GitHub.');
  return localReader({ git, issue: null });
}

async function openRepository(dir: string, { host }: LocalContext): Promise<Git> {
  try {
    const git = new Git(await realpath(dir), host);
    return git.at(await rootOf(git));
  } catch (error) {
    throw new UserError(`${dir} is not a git checkout. Give one with --repo. ${messageOf(error)}`);
  }
}
