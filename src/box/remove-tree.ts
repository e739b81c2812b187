import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/**
 * Removes what a box's programs left. Some, Go among them, leave read-only folders, and a runaway copy leaves paths
 * that are too long for Node. Neither program follows a link that it meets.
 */
export async function removeTree(dir: string): Promise<void> {
  // If chmod fails where it matters, rm says so.
  await promisify(execFile)('/bin/chmod', ['-R', 'u+rwX', dir]).catch(() => {});
  await promisify(execFile)('/bin/rm', ['-rf', dir]);
}
