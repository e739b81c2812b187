import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../../environment.ts';
import { messageOf, statusOf, UserError } from '../../errors.ts';
import type { AgentTask } from '../../formats/task.ts';
import { Git, GitError, type Remote } from '../../git/git.ts';
import { isDenied, pushRef } from '../../git/remote.ts';
import { commitTree, EMPTY_TREE } from '../../git/trees.ts';
import { type GitHubClient, repoParams } from '../../github/client.ts';

// A job cannot list its token's scopes, so each is tried.

export type ReadScope = 'contents' | 'issues' | 'pull-requests' | 'checks' | 'statuses' | 'actions';

/** Those of `scopes` that the token cannot read with. */
export async function unreadable(client: GitHubClient, task: AgentTask, scopes: ReadScope[]): Promise<ReadScope[]> {
  const { git, issues, pulls, checks, repos, actions } = client.rest;
  const repo = repoParams(task.repository);
  const one = { ...repo, per_page: 1 };
  const reads: Record<ReadScope, () => Promise<unknown>> = {
    contents: () => git.getRef({ ...repo, ref: `heads/${task.default_branch}` }),
    issues: () =>
      task.target.kind === 'issue'
        ? issues.get({ ...repo, issue_number: task.target.number })
        : issues.listForRepo(one),
    'pull-requests': () => pulls.list(one),
    checks: () => checks.listForRef({ ...one, ref: task.config_commit }),
    statuses: () => repos.listCommitStatusesForRef({ ...one, ref: task.config_commit }),
    actions: () => actions.listWorkflowRunArtifacts({ ...one, run_id: Number(task.run_id) }),
  };
  const denied = await Promise.all(
    scopes.map((scope) =>
      reads[scope]().then(
        () => [],
        (error) => {
          if (statusOf(error) === 403 || statusOf(error) === 404) return [scope];
          throw unanswered(error);
        },
      ),
    ),
  );
  return denied.flat();
}

export async function mayPush(remote: Remote, task: AgentTask, host: Environment): Promise<boolean> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-probe-'));
  const git = await Git.initBare(folder.path, host);
  const commit = await commitTree(git, EMPTY_TREE, [], 'Probe');
  try {
    const unused = `refs/heads/${task.branch_name}-doctor-${task.run_id}`;
    await pushRef(git, remote, commit, unused, { dryRun: true });
    return true;
  } catch (error) {
    if (isDenied(error) || (error instanceof GitError && error.stderr.includes('not found'))) return false;
    throw unanswered(error);
  }
}

export function unanswered(error: unknown): UserError {
  return new UserError(`GitHub did not answer: ${messageOf(error).replace(/\.$/, '')}. Give the command again.`);
}
