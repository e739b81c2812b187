import { readdir, readFile, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Environment } from '../environment.ts';
import { messageOf, UserError } from '../errors.ts';
import { rootOf } from '../git/checkout.ts';
import { Git } from '../git/git.ts';

/** A repository's files as they are on disk, before anybody has committed them. */
export class WorkingTree {
  readonly root: string;
  readonly git: Git;

  private constructor(git: Git) {
    this.root = git.dir;
    this.git = git;
  }

  /** Without `dir`, the repository around the current folder. */
  static async at(dir: string | undefined, host: Environment): Promise<WorkingTree> {
    const here = new Git('.', host);
    const root = dir ?? (await rootOf(here).catch(() => '.'));
    const found = await stat(root).catch(() => undefined);
    if (!found?.isDirectory()) throw new UserError(`${root} is no folder. Give the repository's root with --repo.`);
    return new WorkingTree(here.at(resolve(root)));
  }

  /** Null if it is not there. */
  async read(path: string): Promise<string | null> {
    const bytes = await this.bytes(path);
    if (bytes?.includes(0)) throw new UserError(`${path} is not UTF-8 text. Save it as UTF-8.`);
    return bytes && new TextDecoder().decode(bytes);
  }

  bytes(path: string): Promise<Buffer | null> {
    return unlessMissing(path, readFile(join(this.root, path)));
  }

  async list(path: string): Promise<string[]> {
    return (await unlessMissing(path, readdir(join(this.root, path)))) ?? [];
  }

  /** For what reads configuration at a commit. */
  asCommit() {
    return {
      file: (_commit: string, path: string) => this.read(path),
      folder: (_commit: string, path: string) => this.list(path),
    };
  }
}

async function unlessMissing<T>(path: string, reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Error && 'code' in error && error.code === 'ENOENT') return null;
    throw new UserError(`${path} cannot be read: ${messageOf(error)}`);
  }
}
