import { isUtf8 } from 'node:buffer';
import type { AgentTask } from '../../formats/task.ts';
import type { Git } from '../../git/git.ts';
import { eachObject, hasObject, objectsAt } from '../../git/objects.ts';
import { trackingRef } from '../../git/refs.ts';
import { pathsIn } from '../../git/trees.ts';
import { tidy } from '../../task/grammar.ts';
import type { Hidden } from '../hidden/hidden.ts';

const MAX_FILE_BYTES = 1024 * 1024;

export type TreeFile = { path: string; text: string } | { path: string; withheld: string; isHidden: boolean };

/**
 * The default branch's files at the Task's commit, through links within it. The runner reads them, and not the
 * parser, because only the history tells what is hidden: a link may lead to a hidden file.
 */
export class ConfigTree {
  readonly paths: ReadonlySet<string>;
  readonly #git: Git;
  readonly #commit: string;
  readonly #hidden: Hidden;

  private constructor(git: Git, commit: string, hidden: Hidden, paths: readonly string[]) {
    this.#git = git;
    this.#commit = commit;
    this.#hidden = hidden;
    this.paths = new Set(paths);
  }

  static async open(task: AgentTask, git: Git, hidden: Hidden): Promise<ConfigTree> {
    // The default branch may have been rewritten since the command.
    const isFetched = await hasObject(git, task.config_commit);
    const commit = isFetched ? task.config_commit : trackingRef(task.default_branch);
    return new ConfigTree(git, commit, hidden, await pathsIn(git, commit));
  }

  /** Those of these paths that are files. */
  async read(paths: readonly string[]): Promise<TreeFile[]> {
    const blobs = (await objectsAt(this.#git, this.#commit, paths)).filter(({ type }) => type === 'blob');
    const contents = new Map<string, Buffer>();
    const small = blobs.filter(({ size }) => size <= MAX_FILE_BYTES).map(({ id }) => id);
    await eachObject(this.#git, small, (id, content) => contents.set(id, content));
    return blobs.map(({ path, id }) => {
      const denial = this.#hidden.ofChange([path], [id]);
      const content = contents.get(id);
      if (denial) return { path, withheld: denial, isHidden: true };
      if (!content) return { path, withheld: 'It is larger than 1 MB. Shorten it.', isHidden: false };
      if (!isUtf8(content) || content.includes(0))
        return { path, withheld: 'It is not UTF-8 text. Save it as UTF-8.', isHidden: false };
      return { path, text: tidy(new TextDecoder().decode(content)) };
    });
  }

  /** The paths below each of these that is a folder. */
  async below(folders: readonly string[]): Promise<string[]> {
    const paths: string[] = [];
    for (const { path, id, type } of await objectsAt(this.#git, this.#commit, folders)) {
      const names = type === 'tree' ? await pathsIn(this.#git, id) : [];
      for (const name of names) paths.push(`${path}/${name}`);
    }
    return paths;
  }
}
