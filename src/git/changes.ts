import { asLines, type Git } from './git.ts';

/** What a tree holds at a path. Where it holds nothing, the mode is `NO_FILE`. */
export interface Version {
  mode: string;
  blob: string;
}

/** One path that one commit changed. */
export interface Change extends Version {
  commit: string;
  path: string;
  /** The path's bytes, one character each. A name that is not UTF-8 does not survive in `path`. */
  rawPath: string;
  /** One entry for each parent. */
  before: Version[];
}

export const NO_FILE = '000000';
export const SUBMODULE = '160000';
export const ABSENT: Version = { mode: NO_FILE, blob: '0'.repeat(40) };

export function pathOf(rawPath: string): string {
  return Buffer.from(rawPath, 'latin1').toString();
}

/** In the quotes that git reads from a list of paths. */
export function quotedPath(rawPath: string): string {
  return `"${rawPath.replace(/[^\w./-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;
}

const RAW_DIFF = ['diff-tree', '-z', '-r', '--no-renames', '--raw', '--no-abbrev', '--ignore-submodules=none'];

/** What these commits themselves changed. Of a merge, that is the paths that differ from every parent. */
export async function ownChanges(git: Git, commits: readonly string[]): Promise<Change[]> {
  const input = asLines(commits);
  return parseChanges(await git.bytes([...RAW_DIFF, '--stdin', '-c', '--root'], { input }), '');
}

/** Either may be a commit or a tree. */
export async function changesBetween(git: Git, older: string, newer: string): Promise<Change[]> {
  if (older === newer) return [];
  return parseChanges(await git.bytes([...RAW_DIFF, older, newer, '--']), newer);
}

/** A colon for each parent; then the modes, the blobs (the parents' first), and a status. */
export function parseRawHeader(header: string): { before: Version[]; after: Version; status: string } {
  const words = header.replace(/^:+/, '').split(' ');
  const sides = (words.length - 1) / 2;
  const before = words.slice(0, sides).map((mode, side) => ({ mode, blob: words[sides + side] ?? '' }));
  return { after: before.pop() ?? ABSENT, before, status: words.at(-1) ?? '' };
}

function parseChanges(output: Buffer, first: string): Change[] {
  const fields = output.toString('latin1').split('\0').filter(Boolean).values();
  const changes: Change[] = [];
  let commit = first;
  for (const field of fields) {
    if (!field.startsWith(':')) {
      commit = field;
      continue;
    }
    const { before, after } = parseRawHeader(field);
    const rawPath = fields.next().value ?? '';
    changes.push({ commit, path: pathOf(rawPath), rawPath, ...after, before });
  }
  return changes;
}
