import type { Readable } from 'node:stream';
import { NO_FILE, parseRawHeader, SUBMODULE, type Version } from './changes.ts';
import { asLines, type Git, GitError, type GitOptions, LITERAL_PATHS } from './git.ts';

export const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';

const hasBlob = ({ mode }: Version) => mode !== NO_FILE && mode !== SUBMODULE;

/** One path of a raw diff. A missing side and a submodule have no blob. */
export interface RawChange {
  /** Empty unless git was given commits on its standard input. */
  commit: string;
  /** One letter for each parent. */
  status: string;
  path: string;
  /** Differs from `path` in a rename. */
  oldPath: string;
  oldBlobs: string[];
  blob: string | null;
}

type Visit = (change: RawChange) => void;

/** What these commits themselves changed. Of a merge, that is the paths that differ from every parent. */
export function eachOwnChange(git: Git, commits: readonly string[], visit: Visit): Promise<void> {
  const options = { input: asLines(commits), env: { GIT_FLUSH: '0' } };
  return eachRawChange(git, ['diff-tree', '--stdin', '--root', '-c'], visit, options);
}

/** The renames in these commits, against each parent, however many files they touch. */
export function eachRename(git: Git, commits: readonly string[], visit: Visit): Promise<void> {
  const args = ['diff-tree', '--stdin', '-m', '--find-renames', '-l0', '--diff-filter=R'] as const;
  return eachRawChange(git, args, visit, { input: asLines(commits) });
}

export function eachChangeBetween(git: Git, older: string, newer: string, visit: Visit): Promise<void> {
  return eachRawChange(git, ['diff-tree', older, newer, '--'], visit);
}

/** A branch since it left its base, which is what a pull request shows. */
export interface Proposed {
  base: string;
  head: string;
}

/** git gives up on finding renames among very many files, unless it is asked for `everyRename`. */
export function eachProposedChange(
  git: Git,
  { base, head }: Proposed,
  visit: Visit,
  { everyRename = false } = {},
): Promise<void> {
  return eachRawChange(
    git,
    ['diff', ...(everyRename ? ['-l0'] : []), '--find-renames', `${base}...${head}`, '--'],
    visit,
  );
}

/** A renamed file under both its names. */
export function proposedPaths(git: Git, { base, head }: Proposed): Promise<string[]> {
  return git.list(['diff', '--name-only', '--no-renames', '-z', `${base}...${head}`, '--']);
}

/** The ids of those commits that differ from their first parent at or below the path. */
export function commitsTouching(
  git: Git,
  commits: readonly { id: string; parents: readonly string[] }[],
  path: string,
): Promise<string[]> {
  const input = asLines(commits.map(({ id, parents }) => [id, ...parents.slice(0, 1)].join(' ')));
  return git.lines(['diff-tree', '--stdin', '--root', '-r', '--no-patch', '--', path], { ...LITERAL_PATHS, input });
}

/**
 * Compares each pair of trees, given as two ids and a space, without going into folders. `visit` gets the pair as a
 * line, then a raw line for each entry that differs. False if one folder has too many entries for that.
 */
export async function compareOneLevel(
  git: Git,
  pairs: readonly string[],
  visit: (line: string) => void,
): Promise<boolean> {
  // One folder's entries are all queued before any is printed; the limit on an allocation bounds that queue.
  const options = { input: asLines(pairs), env: { GIT_ALLOC_LIMIT: '4m' } };
  try {
    await git.eachLine(['diff-tree', '--stdin', '--raw', '--no-abbrev'], visit, options);
    return true;
  } catch (error) {
    if (error instanceof GitError && error.stderr.includes('over limit')) return false;
    throw error;
  }
}

/** Runs `git diff-tree` or `git diff`, and hands over each change as it comes. */
function eachRawChange(
  git: Git,
  [command, ...args]: readonly [string, ...string[]],
  visit: Visit,
  options?: GitOptions,
): Promise<void> {
  let commit = '';
  let record: string[] = [];
  const take = (field: string) => {
    if (record.length === 0 && !field.startsWith(':')) {
      commit = field;
      return;
    }
    record.push(field);
    const [header = '', oldPath = ''] = record;
    if (record.length < (/ [RC]\d+$/.test(header) ? 3 : 2)) return;
    record = [];
    const { before, after, status } = parseRawHeader(header);
    const oldBlobs = before.filter(hasBlob).map(({ blob }) => blob);
    visit({ commit, status, path: field, oldPath, oldBlobs, blob: hasBlob(after) ? after.blob : null });
  };
  const read = async (output: Readable) => {
    let rest = '';
    for await (const chunk of output.setEncoding('utf8')) {
      const fields = `${rest}${chunk}`.split('\0');
      rest = fields.pop() ?? '';
      fields.forEach(take);
    }
  };
  return git.stream([command, '--raw', '--no-abbrev', '-r', '-z', ...args], read, options);
}
