import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { removeTree } from '../box/remove-tree.ts';

/** A private folder for one run. Its name is short because it holds Unix sockets. */
export async function makeStateDir(): Promise<{ path: string } & AsyncDisposable> {
  const path = await realpath(await mkdtemp(join(tmpdir(), 'strands-')));
  return { path, [Symbol.asyncDispose]: () => removeTree(path) };
}
