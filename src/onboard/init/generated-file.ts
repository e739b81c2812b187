import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { assetPath } from '../../assets.ts';
import { messageOf, UserError } from '../../errors.ts';
import type { WorkingTree } from '../working-tree.ts';

export type Saved = 'wrote' | 'updated' | 'unchanged' | 'kept';

export function describeSaved(path: string, saved: Saved): string {
  return saved === 'kept'
    ? `kept ${path}: it has been edited. For a new one, move it away and run init again.`
    : `${saved} ${path}`;
}

/** A file of workflows/. */
export async function shipped(name: string): Promise<string> {
  return (await readFile(join(assetPath('workflows'), name), 'utf8')).replaceAll('\r\n', '\n');
}

/** Writes a workflow under a line that holds its digest, by which a later init can tell whether anybody edited it. */
export async function saveWorkflow(tree: WorkingTree, path: string, text: string): Promise<Saved> {
  const present = (await tree.read(path))?.replaceAll('\r\n', '\n');
  if (present === stamped(text)) return 'unchanged';
  if (present !== undefined && isEdited(present)) return 'kept';
  await write(tree, path, stamped(text), present === undefined ? 'wx' : 'w');
  return present === undefined ? 'wrote' : 'updated';
}

/** Writes a file that is the user's from then on. */
export async function saveStarter(tree: WorkingTree, path: string, text: string): Promise<Saved> {
  const present = await tree.read(path);
  if (present !== null) return present === text ? 'unchanged' : 'kept';
  await write(tree, path, text, 'wx');
  return 'wrote';
}

/** Replaces a file of the user's, with their consent. */
export function replaceFile(tree: WorkingTree, path: string, text: string): Promise<void> {
  return write(tree, path, text, 'w');
}

/** git may have checked it out with CRLF, which is nobody's edit. */
export function isEdited(workflow: string): boolean {
  return workflow.replaceAll('\r\n', '\n') !== stamped(belowStamp(workflow));
}

/** An upgrade is nobody's edit either. */
export function restamped(before: string, after: string): string {
  return isEdited(before) ? after : after.replace(/^.*/, stamped(belowStamp(after)).split('\n', 1).join(''));
}

function belowStamp(workflow: string): string {
  return workflow.slice(workflow.indexOf('\n') + 1).replaceAll('\r\n', '\n');
}

function stamped(text: string): string {
  const digest = createHash('sha256').update(text).digest('hex').slice(0, 12);
  return `# Written by strands-command init (${digest}). Once you edit it, init leaves it alone.\n${text}`;
}

async function write({ root }: WorkingTree, path: string, text: string, flag: string): Promise<void> {
  try {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text, { flag });
  } catch (error) {
    throw new UserError(`${path} cannot be written: ${messageOf(error)}`);
  }
}
