import * as z from 'zod';
import { type AgentTask, targetItem } from '../../../formats/task.ts';
import type { Git, Remote } from '../../../git/git.ts';
import { missingObjects } from '../../../git/objects.ts';
import { fetchOnly } from '../../../git/remote.ts';
import type { GitHubReader, PullRequest } from '../../../github/reader.ts';

/** What the read tools read from. */
export interface Sources {
  github: GitHubReader;
  /** A bare repository that the box never sees, with the start commit, the tags and `origin`'s default and base. */
  git: Git;
  /** Where commits that `git` lacks are fetched from. */
  remote: Remote;
  task: AgentTask;
  /** Each gives the reason why the policy hides a file, or null. */
  hidden: {
    mayHide: boolean;
    ofPath(path: string, repository?: string | null): string | null;
    ofChange(paths: readonly string[], blobs: readonly string[]): string | null;
  };
}

export const ItemNumber = z.number().int().positive();

export const repo = z
  .string()
  .regex(/^[\w-]+\/(?!\.\.?$)[\w.-]+$/, 'must be owner/name')
  .nullish()
  .describe('owner/name, for another repository');

type Repo = z.infer<typeof repo>;

export function isHere({ task }: Sources, repository: Repo): boolean {
  return !repository || repository.toLowerCase() === task.repository.toLowerCase();
}

export function isTarget(sources: Sources, repository: Repo, number: number): boolean {
  return isHere(sources, repository) && number === targetItem(sources.task)?.number;
}

export function readerFor(sources: Sources, repository: Repo): GitHubReader {
  return repository && !isHere(sources, repository) ? sources.github.elsewhere(repository) : sources.github;
}

/** The run's own pull request has the head that the Task pinned, wherever it has moved since. */
export async function pullRequest(sources: Sources, repository: Repo, number: number): Promise<PullRequest> {
  const item = await readerFor(sources, repository).item(number);
  if (item.kind !== 'pull_request') throw new Error(`#${number} is an issue. Use get_issue or get_issue_comments.`);
  if (!isTarget(sources, repository, number)) return item;
  return { ...item, head: { ...item.head, commit: sources.task.start_commit } };
}

/** Whether its commits are the work of people with write access, or were merged by one. */
export function hasTrustedCode(sources: Sources, repository: Repo, { head, merged }: PullRequest): boolean {
  return isHere(sources, repository) && (merged || (head.repository !== null && isHere(sources, head.repository)));
}

export async function fetchMissing({ git, remote }: Sources, commits: readonly string[]): Promise<void> {
  const missing = await missingObjects(git, commits);
  if (missing.length > 0) await fetchOnly(git, remote, missing);
}
