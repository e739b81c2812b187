import type { Environment } from '../../environment.ts';
import { messageOf, statusOf, UserError } from '../../errors.ts';
import { CommitId } from '../../formats/task.ts';
import { repoParams } from '../../github/client.ts';
import type { Log } from '../../log.ts';
import { clientOfUser } from '../user-client.ts';

/** A repository at a ref, as a workflow's `uses` names it. */
export interface RepositoryRef {
  repository: string;
  ref: string;
  /** The tag or branch that `ref` was looked up from. */
  named?: string;
}

export function parseSource(flag: string, text: string): RepositoryRef {
  const [, repository, ref] = /^(\w[\w-]*\/[\w.-]+)@(\w[\w./+-]*)$/.exec(text.trim()) ?? [];
  if (repository === 'OWNER/REPO')
    throw new UserError(
      `In ${flag}, replace OWNER/REPO@REF with a repository on GitHub and a tag, a branch or a commit.`,
    );
  if (repository && ref) return { repository, ref };
  throw new UserError(`${flag} must be OWNER/REPO@REF, where REF is a tag, a branch or a commit, not "${text}".`);
}

/** What follows `uses:` for one of the actions. */
export function actionAt({ repository, ref, named }: RepositoryRef, action: string): string {
  return `${repository}/${action}@${ref}${named ? ` # ${named}` : ''}`;
}

export function isCommit(ref: string): boolean {
  return CommitId.safeParse(ref.toLowerCase()).success;
}

/** Replaces a tag or a branch, which can be moved, by its commit. */
export async function commitOf(source: RepositoryRef, host: Environment, log: Log): Promise<RepositoryRef> {
  const { repository, ref } = source;
  if (isCommit(ref)) return source;
  const request = { ...repoParams(repository), ref, mediaType: { format: 'sha' } };
  try {
    const { data } = await clientOfUser(host, log).rest.repos.getCommit(request);
    return { repository, ref: CommitId.parse(data), named: ref };
  } catch (error) {
    throw new UserError(`${repository}@${ref} cannot be looked up: ${whyUnknown(error, 'such ref')}.`);
  }
}

/** If GitHub names no commit, the ref stays. */
export function pin(source: RepositoryRef, host: Environment, log: Log): Promise<RepositoryRef> {
  return commitOf(source, host, log).catch((error) => {
    log.warn(`The actions are not pinned to a commit. ${messageOf(error)} Run init again to pin them.`);
    return source;
  });
}

export async function latestRelease(repository: string, host: Environment, log: Log): Promise<RepositoryRef> {
  try {
    const { data } = await clientOfUser(host, log).rest.repos.getLatestRelease(repoParams(repository));
    return parseSource('The latest release', `${repository}@${data.tag_name}`);
  } catch (error) {
    throw new UserError(
      `The latest release of ${repository} cannot be looked up: ${whyUnknown(error, 'release')}. Or name one with --source.`,
    );
  }
}

function whyUnknown(error: unknown, what: string): string {
  return [404, 422].includes(statusOf(error) ?? 0)
    ? `GitHub shows no ${what}. Check the spelling, and set GH_TOKEN if the repository is private`
    : `GitHub could not be asked (${messageOf(error)}). A commit id needs no look-up`;
}
