import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Box, Command } from '../box/box.ts';

const LIMITS = { timeoutMs: 120_000, maxOutputBytes: 64 * 1024 * 1024 };

const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'commit.gpgSign=false', 'gc.auto=0'];

export const UNTRACKED = '??';

/** A path that differs from HEAD. `state` is git's two letters, for the index and the file. */
export interface StatusEntry {
  state: string;
  path: string;
}

/** git in the working copy. The agent can write that repository's configuration, so this git runs in the box. */
export class BoxedGit {
  readonly #box: Box;

  constructor(box: Box) {
    this.#box = box;
  }

  /** Standard output, less its last newline; null if git failed. */
  async attempt(args: readonly string[], stdin = ''): Promise<string | null> {
    const { status, stdout } = await this.#box.run(command(args), { ...LIMITS, stdin });
    return status === 0 ? stdout.replace(/\n$/, '') : null;
  }

  async run(args: readonly string[]): Promise<string> {
    const { status, stdout, stderr, refusals } = await this.#box.run(command(args), LIMITS);
    if (status !== 0) throw new Error(`git ${args[0]} failed: ${refusals[0] ?? stderr.trim()}`);
    return stdout;
  }

  /** With `all`, only a repository inside this one is listed as a folder. */
  async status(untracked: 'all' | 'normal'): Promise<StatusEntry[]> {
    const options = ['--porcelain', '-z', '--no-renames', '--ignore-submodules=none', `--untracked-files=${untracked}`];
    const entries = (await this.run(['status', ...options])).split('\0').filter(Boolean);
    return entries.map((entry) => ({ state: entry.slice(0, 2), path: entry.slice(3) }));
  }

  /** A killed git leaves its locks behind. */
  async unlock(): Promise<void> {
    const argv = ['find', '.git', '-name', '*.lock', '-delete'];
    await this.#box.run({ argv, admitted: true, origin: 'tool' }, LIMITS);
  }

  /** Writes a pack of what `tips` reach and `known` does not. Past `maxBytes` it stops and throws. */
  async pack(tips: readonly string[], known: readonly string[], file: string, maxBytes: number): Promise<void> {
    const git = await this.#box.spawn(command(['pack-objects', '--quiet', '--revs', '--stdout']));
    git.stdin.end([...tips, ...known.map((id) => `^${id}`), ''].join('\n'));
    git.stderr.resume();
    async function* bounded(chunks: AsyncIterable<Buffer>) {
      let size = 0;
      for await (const chunk of chunks) {
        size += chunk.length;
        if (size > maxBytes) throw new Error(`they take more than ${maxBytes / 2 ** 20} MiB.`);
        yield chunk;
      }
    }
    await pipeline(git.stdout, bounded, createWriteStream(file), { signal: AbortSignal.timeout(LIMITS.timeoutMs) });
    const { status, refusals } = await git.exited;
    if (status !== 0) throw new Error(`git pack-objects failed: ${refusals[0] ?? `exit status ${status}`}`);
  }
}

function command(args: readonly string[]): Command {
  return { argv: ['git', ...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], admitted: true, origin: 'tool' };
}
