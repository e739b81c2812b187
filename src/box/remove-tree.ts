import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { promisify } from 'node:util';

/** Removes what a box's programs left. Some, Go among them, leave read-only folders. chmod follows no link it meets. */
export async function removeTree(dir: string): Promise<void> {
  const remove = () => rm(dir, { recursive: true, force: true });
  await remove().catch(() => promisify(execFile)('/bin/chmod', ['-R', 'u+rwX', dir]).then(remove));
}
