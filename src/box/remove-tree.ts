import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { promisify } from 'node:util';

/** Removes what a box's programs left. Some, Go among them, leave read-only folders. chmod follows no link it meets. */
export async function removeTree(dir: string): Promise<void> {
  // First, because a failed `rm` goes on deleting after it rejects. If chmod fails where it matters, `rm` says so.
  await promisify(execFile)('/bin/chmod', ['-R', 'u+rwX', dir]).catch(() => {});
  await rm(dir, { recursive: true, force: true });
}
