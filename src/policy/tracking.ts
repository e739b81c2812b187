import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ignore, { type Ignore } from 'ignore';

const EXCLUDE_FILE = '.git/info/exclude';
const OBJECTS = '.git/objects';
/** An install fills these whether or not the project has remembered to ignore them. */
const PACKAGES = /^(?:.*?\/)??(?:node_modules|\.?venv)(?=\/)/s;
const MAX_IGNORE_FILE_BYTES = 256 * 1024;
/** A pattern becomes a regular expression, which with more wildcards could keep this process busy for hours. */
const MAX_WILDCARDS = 3;

/** What git makes of a path. `git` is not set for a file that it would offer to add. */
export interface Tracking {
  git?: 'tracked' | 'ignored';
  /** The outermost folder, ignored or full of installed packages, that an untracked path lies beneath. */
  beneath?: string;
}

interface Patterns {
  /** Empty for the root, else with a final slash. */
  base: string;
  matcher: Ignore;
}

/** The patterns in force in a folder, the innermost first; or why none are. */
type Folder = Patterns[] | 'ignored' | 'submodule';

/** Tells the paths of a checkout apart as git would. It runs no git, since the box can write git's configuration. */
export class Tracker {
  readonly #dir: string;
  readonly #tracked: ReadonlySet<string>;
  readonly #folders = new Map<string, Folder>();
  #outdated = false;

  /** `tracked` is what git tracked before the box started. */
  constructor(dir: string, tracked: Iterable<string>) {
    this.#dir = dir;
    this.#tracked = new Set(tracked);
  }

  of(path: string, isFolder: boolean): Tracking {
    if (this.#tracked.has(path)) return { git: 'tracked' };
    if (path === '.') return {};
    if (path.startsWith(`${OBJECTS}/`)) return { git: 'ignored', beneath: OBJECTS };
    if (path === '.git' || path.startsWith('.git/')) return { git: 'ignored' };

    let patterns = this.#folder('', []);
    for (let end = path.indexOf('/'); end >= 0 && Array.isArray(patterns); end = path.indexOf('/', end + 1)) {
      patterns = this.#folder(path.slice(0, end + 1), patterns);
      if (patterns === 'ignored') return { git: 'ignored', beneath: path.slice(0, end) };
    }
    // Which files a submodule tracks is not known, so none of them counts as ignored.
    if (!Array.isArray(patterns)) return {};
    const beneath = PACKAGES.exec(path)?.[0];
    const isIgnored = ignores(patterns, isFolder ? `${path}/` : path);
    return { ...(isIgnored && { git: 'ignored' }), ...(beneath && { beneath }) };
  }

  /** Call it for each path that is about to change. */
  changing(path: string): void {
    if (path !== EXCLUDE_FILE && !`/${path}`.endsWith('/.gitignore')) return;
    this.#folders.clear();
    this.#outdated = true;
  }

  /** Call it when the changes have been made: patterns that were read meanwhile may have been half written. */
  settle(): void {
    if (this.#outdated) this.#folders.clear();
    this.#outdated = false;
  }

  #folder(base: string, outer: Patterns[]): Folder {
    const folder = this.#folders.get(base) ?? this.#enter(base, outer);
    this.#folders.set(base, folder);
    return folder;
  }

  #enter(base: string, outer: Patterns[]): Folder {
    if (this.#tracked.has(base.slice(0, -1))) return 'submodule';
    if (ignores(outer, base)) return 'ignored';
    const files = base ? [`${base}.gitignore`] : ['.gitignore', EXCLUDE_FILE];
    const own = files.map((file) => patternsIn(join(this.#dir, file))).filter((lines) => lines.length > 0);
    const options = { ignorecase: false, allowRelativePaths: true };
    return [...own.map((lines) => ({ base, matcher: ignore(options).add(lines) })), ...outer];
  }
}

function ignores(patterns: readonly Patterns[], path: string): boolean {
  try {
    for (const { base, matcher } of patterns) {
      const { ignored, unignored } = matcher.test(path.slice(base.length));
      if (ignored || unignored) return ignored;
    }
  } catch {
    // A pattern that makes no regular expression must not stop the log. Unfolded, the log is only longer.
  }
  return false;
}

/** The box may have put a link or a FIFO there. */
function patternsIn(file: string): string[] {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const found = fstatSync(descriptor);
    if (!found.isFile() || found.size > MAX_IGNORE_FILE_BYTES) return [];
    const lines = new TextDecoder().decode(readFileSync(descriptor)).split(/\r?\n/);
    return lines.filter((line) => line.split(/\*+/).length <= MAX_WILDCARDS + 1);
  } catch {
    return [];
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
