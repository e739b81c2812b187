import type { AgentTask } from '../formats/task.ts';
import type { Git } from '../git/git.ts';
import { type History, isKnown } from './history.ts';

/** Where the agent ended, and where it left the work branch. Null for one that does not exist. */
export interface Ends {
  head: string | null;
  branch: string | null;
}

export interface Tip {
  /** Null when the agent made no commit. */
  id: string | null;
  /** Whether the agent also made commits that could not be merged into it. */
  conflicts: boolean;
}

/** One commit that holds the agent's work from both ends, on top of the commit that it started from. */
export async function chooseTip(task: AgentTask, history: History, { head, branch }: Ends): Promise<Tip> {
  let id: string | null = null;
  let conflicts = false;
  for (const end of new Set([branch, head])) {
    if (end === null || (await isKnown(history, end))) continue;
    const merged: string | null = id === null ? end : await merge(history.git, id, end, task.branch_name);
    conflicts ||= merged === null;
    id = merged ?? id;
  }
  // If this conflicts, finalize refuses the push and keeps the patch.
  return { id: id && ((await merge(history.git, task.start_commit, id, task.branch_name)) ?? id), conflicts };
}

async function merge(git: Git, ours: string, theirs: string, branch: string): Promise<string | null> {
  if (await git.test(['merge-base', '--is-ancestor', ours, theirs])) return theirs;
  if (await git.test(['merge-base', '--is-ancestor', theirs, ours])) return ours;
  const tree = await git.run(['merge-tree', '--write-tree', ours, theirs]).catch(() => null);
  return tree && git.run(['commit-tree', tree, '-p', ours, '-p', theirs], { input: `Merge work into ${branch}\n` });
}
