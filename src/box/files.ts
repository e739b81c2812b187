import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Box } from './box.ts';
import { SYSTEM_PATH } from './environment.ts';

/** A FIFO or a device may never answer. */
const TIMEOUT_MS = 30_000;
const MISSING = 'No such file or directory';
const NO_ROOM = ['No space left on device', 'Disk quota exceeded'];

type Spawner = Pick<Box, 'spawn'>;

/** The system's reason, without the name of the program that met it. */
class FileError extends Error {
  readonly reason: string;

  constructor(path: string, reason: string) {
    super(`${path}: ${reason}.`);
    this.reason = reason;
  }
}

export async function readFile(box: Spawner, path: string, maxBytes: number): Promise<Buffer> {
  const content = await access(box, path, ['head', `--bytes=${maxBytes + 1}`, '--', operand(path)]);
  if (content.length > maxBytes) throw new FileError(path, `It is larger than ${maxBytes} bytes`);
  return content;
}

/** On a full disk, the file stays as it was: what needs new room is written first, and can be taken back. */
export async function writeFile(box: Spawner, path: string, content: Uint8Array): Promise<void> {
  const run = (...argv: string[]) => access(box, path, [...argv, '--', operand(path)]);
  const write = (bytes: Uint8Array, ...flags: string[]) =>
    access(box, path, ['dd', `of=${path}`, 'bs=64K', 'status=none', 'conv=notrunc', ...flags], bytes);
  const size = await run('stat', '--dereference', '--format=%s').then(Number, () => undefined);

  if (size === undefined || content.length > size) {
    const grow = () => write(content.subarray(size), 'oflag=append');
    try {
      await grow().catch(async (error) => {
        if (!failedFor([MISSING], error)) throw error;
        await access(box, path, ['mkdir', '--parents', '--', dirname(path)]);
        await grow();
      });
    } catch (error) {
      if (failedFor(NO_ROOM, error)) await (size === undefined ? run('rm', '--force') : run('truncate', `-s${size}`));
      throw error;
    }
  }
  if (!size) return;
  await write(content.subarray(0, size));
  if (content.length < size) await run('truncate', `-s${content.length}`);
}

export async function list(box: Spawner, path: string): Promise<string[] | null> {
  try {
    const argv = ['find', `${operand(path)}/`, '-mindepth', '1', '-maxdepth', '1', '-printf', '%y%f\\0'];
    const entries = (await access(box, path, argv)).toString().split('\0').slice(0, -1);
    return entries.map((entry) => entry.slice(1) + (entry.startsWith('d') ? '/' : ''));
  } catch (error) {
    if (failedFor([MISSING, 'Not a directory'], error)) return null;
    throw error;
  }
}

function failedFor(reasons: readonly string[], error: unknown): boolean {
  return error instanceof FileError && reasons.includes(error.reason);
}

/** No program takes a path that starts so for an option or for standard input. */
function operand(path: string): string {
  return path.startsWith('/') ? path : `./${path}`;
}

/** Has one of the system's programs do the work in the box, so that it is decided like any other. */
async function access(box: Spawner, path: string, argv: string[], input?: Uint8Array): Promise<Buffer> {
  const env = { PATH: SYSTEM_PATH.join(':'), LC_ALL: 'C' };
  const program = await box.spawn({ argv, env, admitted: true, origin: 'tool' });
  const timer = setTimeout(() => program.kill('SIGKILL'), TIMEOUT_MS);
  program.stdin.end(input);
  const [output, errors, exit] = await Promise.all([buffer(program.stdout), buffer(program.stderr), program.exited]);
  clearTimeout(timer);
  if (exit.status === 0) return output;
  if (exit.refusals[0]) throw new Error(exit.refusals[0]);
  throw new FileError(path, errors.toString().trim().split(': ').at(-1) || 'It did not answer');
}
