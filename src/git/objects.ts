import { makeRoom } from '../memory.ts';
import type { Git } from './git.ts';

/** The size of each of these objects that the repository holds. */
export async function objectSizes(git: Git, ids: Iterable<string>): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  const input = [...new Set(ids)].map((id) => `${id}\n`).join('');
  const note = (line: string) => {
    const [id = '', size] = line.split(' ');
    if (size !== 'missing') sizes.set(id, Number(size));
  };
  await git.eachLine(['cat-file', '--batch-check=%(objectname) %(objectsize)'], note, { input });
  return sizes;
}

/** Hands over each object's content in turn, so that only one is in memory. Those that are missing are skipped. */
export async function eachObject(
  git: Git,
  ids: Iterable<string>,
  visit: (id: string, content: Buffer) => void,
): Promise<void> {
  const sizes = await objectSizes(git, ids);
  const read = async (stdout: AsyncIterable<Buffer>) => {
    const chunks = stdout[Symbol.asyncIterator]();
    let chunk: Buffer = Buffer.alloc(0);
    for (const [id, size] of sizes) {
      makeRoom(size);
      // With an empty format, git puts a newline before each object and one after it.
      const framed = Buffer.allocUnsafe(size + 2);
      for (let filled = 0; filled < framed.length; ) {
        if (chunk.length === 0) chunk = (await chunks.next()).value;
        if (!chunk) return;
        const copied = chunk.copy(framed, filled);
        filled += copied;
        chunk = chunk.subarray(copied);
      }
      visit(id, framed.subarray(1, -1));
    }
    await chunks.next();
  };
  await git.stream(['cat-file', '--batch=', '--buffer'], read, {
    input: [...sizes.keys()].map((id) => `${id}\n`).join(''),
  });
}
