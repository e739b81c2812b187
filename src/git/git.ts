import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { devNull } from 'node:os';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import type { Environment } from '../environment.ts';
import { AGENT_IDENTITY } from './identity.ts';

/** A repository to fetch from or push to: a URL, or in a local run a folder. */
export interface Remote {
  url: string;
  token?: string;
}

export interface GitOptions {
  input?: string | Uint8Array | Readable;
  env?: Readonly<Record<string, string>>;
  config?: Readonly<Record<string, string>>;
  /** Its token is sent to that server alone, and is on no command line and in no file. */
  remote?: Remote;
}

export class GitError extends Error {
  override name = 'GitError';
  readonly status: number | null;
  readonly stderr: string;

  constructor(args: readonly string[], status: number | null, stderr: string) {
    super(`git ${args[0]} failed: ${stderr.trim()}`);
    this.status = status;
    this.stderr = stderr;
  }
}

export class TooMuchOutput extends Error {
  override name = 'TooMuchOutput';
}

/** For paths from the model or the repository, in which git would read `:(…)` and `*` as patterns. */
export const LITERAL_PATHS = { env: { GIT_LITERAL_PATHSPECS: '1' } };

const INHERITED = /^(PATH|TMPDIR|SYSTEMROOT|(HTTPS?|NO|ALL)_PROXY|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR))$/i;

/**
 * Runs git outside the box, with no prompts, hooks, or user or system configuration. It still reads the repository's
 * own configuration, so never point it at one that the agent could write. Its methods are for the named operations in
 * this folder.
 */
export class Git {
  readonly dir: string;
  readonly #env: Environment;

  constructor(dir: string, host: Environment) {
    this.dir = dir;
    this.#env = Object.fromEntries(Object.entries(host).filter(([name]) => INHERITED.test(name)));
  }

  /** In a new bare repository, in a folder that exists. */
  static async initBare(dir: string, host: Environment): Promise<Git> {
    const git = new Git(dir, host);
    await git.run(['init', '--quiet', '--bare', '--template=']);
    return git;
  }

  /** The same git in another folder. */
  at(dir: string): Git {
    return new Git(dir, this.#env);
  }

  /** Standard output, less its last newline. */
  async run(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, '');
  }

  /** The same, or null if git fails. */
  attempt(args: readonly string[], options?: GitOptions): Promise<string | null> {
    return this.run(args, options).catch((error) => {
      if (error instanceof GitError) return null;
      throw error;
    });
  }

  async lines(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await this.run(args, options)).split('\n').filter(Boolean);
  }

  /** The entries that a command prints with `-z`. */
  async list(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await this.bytes(args, options)).toString().split('\0').filter(Boolean);
  }

  /** For commands that answer no with exit status 1. */
  async test(args: readonly string[], options?: GitOptions): Promise<boolean> {
    try {
      await this.bytes(args, options);
      return true;
    } catch (error) {
      if (error instanceof GitError && error.status === 1) return false;
      throw error;
    }
  }

  bytes(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    return this.stream(args, buffer, options);
  }

  /** Hands over each line of a long output as it comes. */
  eachLine(args: readonly string[], visit: (line: string) => void, options?: GitOptions): Promise<void> {
    const read = async (input: Readable) => {
      for await (const line of createInterface({ input })) visit(line);
    };
    return this.stream(args, read, options);
  }

  /** Lets `read` consume standard output to its end. If `read` throws, git is stopped. */
  async stream<T>(
    args: readonly string[],
    read: (stdout: Readable) => Promise<T>,
    options: GitOptions = {},
  ): Promise<T> {
    // Detached, it is spared a terminal's Ctrl-C, after which the agent's work still has to be delivered.
    const child = spawn('git', args, { cwd: this.dir, env: this.#environment(options), detached: true });
    // git may exit before it has read its input; its status says why.
    child.stdin.on('error', () => {});
    if (options.input instanceof Readable) options.input.pipe(child.stdin);
    else child.stdin.end(options.input);
    try {
      const [value, stderr, [status]] = await Promise.all([
        read(child.stdout),
        text(child.stderr),
        once(child, 'close'),
      ]);
      if (status !== 0) throw new GitError(args, status, stderr);
      return value;
    } finally {
      child.kill();
    }
  }

  #environment({ env, config, remote }: GitOptions): Environment {
    const settings = Object.entries({
      'core.hooksPath': devNull,
      'core.fsmonitor': 'false',
      'core.quotePath': 'false',
      'gc.auto': '0',
      'maintenance.auto': 'false',
      'user.name': AGENT_IDENTITY.name,
      'user.email': AGENT_IDENTITY.email,
      ...authorization(remote),
      ...config,
    });
    return {
      ...this.#env,
      LC_ALL: 'C',
      GIT_TERMINAL_PROMPT: '0',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_COUNT: String(settings.length),
      ...Object.fromEntries(settings.map(([key], index) => [`GIT_CONFIG_KEY_${index}`, key])),
      ...Object.fromEntries(settings.map(([, value], index) => [`GIT_CONFIG_VALUE_${index}`, value])),
      ...env,
    };
  }
}

/** Passes git's output on, and throws TooMuchOutput past `maxBytes`. */
export async function* bounded(chunks: AsyncIterable<Buffer>, maxBytes: number) {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > maxBytes) throw new TooMuchOutput(`git printed more than ${maxBytes} bytes.`);
    yield chunk;
  }
}

/** As git reads a list from its standard input. */
export function asLines(items: Iterable<string>): string {
  return Array.from(items, (item) => `${item}\n`).join('');
}

function authorization(remote: Remote | undefined): Record<string, string> {
  if (!remote?.token) return {};
  const credentials = Buffer.from(`x-access-token:${remote.token}`).toString('base64');
  return { [`http.${new URL(remote.url).origin}/.extraHeader`]: `Authorization: Basic ${credentials}` };
}
