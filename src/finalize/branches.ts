/** The branches that a run may push to, and what an earlier attempt left on them. */
import type { Bundle } from '../commits/bundle.ts';
import { type AgentTask, targetItem } from '../formats/task.ts';
import { type Commit, isAncestor } from '../git/commits.ts';
import { missingObjects } from '../git/objects.ts';
import { type Copies, findCopies } from './copies.ts';
import type { FreshRepository } from './repository.ts';

/** Named by the commit, so that a re-run finds it and no other run can collide with it. */
export function sideBranch(task: AgentTask, tip: string): string {
  return `agent-tasks/${targetItem(task)?.number ?? task.agent.name}-${tip.slice(0, 8)}`;
}

export function ownBranches(task: AgentTask, tip: string): string[] {
  return task.cannot_push
    ? []
    : [task.branch_name, sideBranch(task, tip)].filter((name) => name !== task.default_branch);
}

/** A fork's branch may share its name with one of ours, so it is read through the pull request's ref alone. */
export function refsToFetch(task: AgentTask, tip: string): string[] {
  const branches = [task.default_branch, task.base_branch, ...ownBranches(task, tip)];
  const pull = task.cannot_push && task.target.kind === 'pull_request' ? [`refs/pull/${task.target.number}/head`] : [];
  return [...branches.map((name) => `refs/heads/${name}`), ...pull];
}

/** Where an earlier attempt pushed these commits. */
export async function branchHolding(
  repository: FreshRepository,
  task: AgentTask,
  tip: string,
): Promise<string | undefined> {
  for (const branch of ownBranches(task, tip)) {
    const head = repository.heads.get(`refs/heads/${branch}`);
    if (head && (await isAncestor(repository.git, tip, head))) return branch;
  }
  return undefined;
}

/** Where an earlier attempt's copies of these commits are: on a branch of this run's or, once merged, on its base. */
export async function earlierCopies(
  repository: FreshRepository,
  task: AgentTask,
  commits: readonly Commit[],
  { tip, prerequisites }: Bundle,
): Promise<{ branch: string; copies: Copies } | null> {
  const start = task.start_commit;
  if (task.cannot_push || (await missingObjects(repository.git, [start])).length > 0) return null;
  const own = ownBranches(task, tip);
  for (const branch of new Set([...own, task.base_branch])) {
    const head = repository.heads.get(`refs/heads/${branch}`);
    if (!head || head === start) continue;
    if (own.includes(branch)) await repository.deepenUntil(() => repository.relates(start, head));
    const copies = await findCopies(repository, commits, head, [start, ...prerequisites]);
    if (copies) return { branch, copies };
  }
  return null;
}
