import { mkdir } from 'node:fs/promises';
import type { Environment } from '../environment.ts';
import { UserError } from '../errors.ts';
import type { AgentTask } from '../formats/task.ts';
import { Git, GitError, type Remote } from '../git/git.ts';
import { idsOf, trackingRef } from '../git/refs.ts';
import { fetchBranches } from '../git/remote.ts';

/** The commits from before this run, in a bare repository that the box never sees. */
export interface History {
  git: Git;
  remote: Remote;
  /** What these commits reach is not the agent's work. */
  known: string[];
  /** What the policy hides is here in full. Empty until a checkout has been made, which finds it. */
  hiddenBlobs: ReadonlySet<string>;
}

export async function fetchHistory(task: AgentTask, remote: Remote, dir: string, host: Environment): Promise<History> {
  await mkdir(dir);
  const git = await Git.initBare(dir, host);
  const branches = [...new Set([task.default_branch, task.base_branch])];
  try {
    // By its id, a pull request's head can be fetched from this repository even when its fork or branch is gone.
    const heads = await fetchHeads(git, remote, branches, [task.start_commit]);
    return { git, remote, known: [task.start_commit, ...heads], hiddenBlobs: new Set() };
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    throw new UserError(
      `Commit ${task.start_commit} and ${branches.join(' and ')} could not be fetched from ${task.repository}. ` +
        `The job needs "contents: read"; if a branch was rewritten or deleted, give the command again. ${error.message}`,
    );
  }
}

/** Also knows what people have pushed since the run began, to those of its branches that exist. */
export async function refreshHistory(history: History, task: AgentTask): Promise<History> {
  const known = [...history.known];
  for (const branch of new Set([task.default_branch, task.base_branch, task.branch_name])) {
    known.push(...(await fetchHeads(history.git, history.remote, [branch]).catch(() => [])));
  }
  return { ...history, known };
}

async function fetchHeads(git: Git, remote: Remote, branches: string[], commits?: string[]): Promise<string[]> {
  await fetchBranches(git, remote, branches, commits);
  return idsOf(git, branches.map(trackingRef));
}
