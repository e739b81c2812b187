import type { Git } from './git.ts';

export interface Commit {
  id: string;
  parents: string[];
  subject: string;
}

/** One path that one commit changed. A side on which the path does not exist has mode `000000`. */
export interface Change {
  commit: string;
  path: string;
  mode: string;
  blob: string;
  /** One entry for each parent. */
  before: { mode: string; blob: string }[];
}

export const NO_FILE = '000000';

/** The commits that `tip` reaches and none of `known` does, parents first. */
export async function newCommits(git: Git, tip: string, known: readonly string[]): Promise<Commit[]> {
  const format = '--format=%H%n%P%n%s';
  const entries = await git.list(['log', '-z', '--reverse', '--topo-order', format, tip, '--not', ...known, '--']);
  return entries.map((entry) => {
    const [id = '', parents = '', subject = ''] = entry.split('\n');
    return { id, parents: parents.split(' ').filter(Boolean), subject };
  });
}

/** What these commits themselves changed. Of a merge, that is the paths that differ from every parent. */
export async function ownChanges(git: Git, commits: readonly string[]): Promise<Change[]> {
  const args = ['diff-tree', '--stdin', '-z', '-r', '-c', '--root', '--no-renames', '--raw', '--no-abbrev'];
  const fields = (await git.list(args, { input: commits.map((id) => `${id}\n`).join('') })).values();
  const changes: Change[] = [];
  let commit = '';
  for (const field of fields) {
    if (!field.startsWith(':')) {
      commit = field;
      continue;
    }
    // A colon for each parent; then the modes, the blobs (the parents' first), and a status.
    const words = field.replace(/^:+/, '').split(' ');
    const sides = (words.length - 1) / 2;
    const versions = words.slice(0, sides).map((mode, side) => ({ mode, blob: words[sides + side] ?? '' }));
    const after = versions.pop();
    if (after) changes.push({ commit, path: fields.next().value ?? '', ...after, before: versions });
  }
  return changes;
}
