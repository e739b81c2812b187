import { execFile } from 'node:child_process';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** A private folder for one run. Its name is short because it holds Unix sockets. */
export async function makeStateDir(): Promise<{ path: string } & AsyncDisposable> {
  const path = await realpath(await mkdtemp(join(tmpdir(), 'strands-')));
  const remove = () => rm(path, { recursive: true, force: true });
  // Some programs, Go among them, leave read-only folders. chmod follows no link that it meets.
  const unlock = () => promisify(execFile)('chmod', ['-R', 'u+rwX', path]);
  return { path, [Symbol.asyncDispose]: () => remove().catch(() => unlock().then(remove)) };
}
