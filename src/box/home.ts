import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  globSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  statfsSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../environment.ts';
import { GLOBAL, searchPath } from './environment.ts';
import { isWithin, type Mount, realPath } from './paths.ts';
import type { OpenFolder } from './toolchains.ts';

/** Where a box shows its `cacheDir`. */
export const CACHES = '/var/cache/packages';

/** By their usual place in the home. Only downloads: what `npx` unpacks, or `mvn install` makes, stays with one box. */
const DOWNLOADS = {
  npm: '.npm/_cacache',
  pnpm: '.local/share/pnpm/store',
  yarn: '.yarn/berry/cache',
  'yarn-classic': '.cache/yarn',
  pip: '.cache/pip',
  uv: '.cache/uv',
  go: 'go/pkg/mod/cache/download',
  cargo: '.cargo/registry/cache',
};

/** node-gyp downloads headers again unless theirs is at least its own. */
const HEADERS_FORMAT = '999';

const MAX_COPIED_BYTES = 256 * 2 ** 20;

interface HomeOptions {
  host: Environment;
  /** The path in the box. */
  home: string;
  /** The folder that is shown there. */
  source: string;
  cacheDir: string;
  /** The gateway's settings for npm. */
  npmrc: string | undefined;
  /** Paths in the box at which something else is shown. */
  taken: readonly string[];
}

/** Sets a new home up so that global and user installs work, and gives the variables that go with it. */
export function furnishHome({ host, home, source, cacheDir, npmrc, taken }: HomeOptions): Record<string, string> {
  const isTaken = (name: string) =>
    taken.some((path) => isWithin(path, join(home, name)) || isWithin(join(home, name), path));
  const place = (name: string, make: (path: string) => void) => {
    if (isTaken(name) || lstatSync(join(source, name), { throwIfNoEntry: false })) return;
    mkdirSync(dirname(join(source, name)), { recursive: true });
    make(join(source, name));
  };
  const link = (name: string, target: string) => place(name, (path) => symlinkSync(target, path));
  const write = (name: string, text: string) => place(name, (path) => writeFileSync(path, text));

  for (const [name, usual] of Object.entries(DOWNLOADS)) {
    // Another box may have put anything there.
    if (!lstatSync(join(cacheDir, name), { throwIfNoEntry: false }))
      mkdirSync(join(cacheDir, name), { recursive: true });
    link(usual, join(CACHES, name));
  }
  // A copy, which `npm config set` can write.
  if (npmrc) write('.npmrc', readFileSync(npmrc, 'utf8'));
  // Left to itself, pnpm puts its store in the repository when a project lies in a subfolder.
  write('.config/pnpm/rc', `store-dir=${CACHES}/pnpm\n`);
  // As root, Yarn 1 would put its global packages in /usr/local.
  write('.yarnrc', `--global-folder ${JSON.stringify(join(home, GLOBAL, 'yarn'))}\n`);
  for (const name of ['bin', 'lib']) place(`${GLOBAL}/${name}`, mkdirSync);

  // `corepack enable` puts its shims beside the first corepack on PATH.
  const corepack = findProgram(host, 'corepack');
  if (corepack) link(`${GLOBAL}/corepack/corepack`, corepack);

  const headers = nodeHeaders(host);
  if (headers) {
    link(`.cache/node-gyp/${headers.version}/include`, headers.folder);
    write(`.cache/node-gyp/${headers.version}/installVersion`, HEADERS_FORMAT);
  }

  // What earlier steps installed for the user is read-only, so pip gets another place, from which Python finds both.
  const movesPython = isTaken('.local/lib');
  for (const packages of movesPython ? globSync('lib/python*/site-packages', { cwd: join(home, '.local') }) : []) {
    const earlier = JSON.stringify(join(home, '.local', packages));
    write(`${GLOBAL}/${packages}/earlier.pth`, `import site; site.addsitedir(${earlier})\n`);
  }
  return {
    npm_config_prefix: join(home, GLOBAL),
    ...(npmrc && !isTaken('.npmrc') && { NPM_CONFIG_USERCONFIG: join(home, '.npmrc') }),
    PNPM_HOME: join(home, GLOBAL, 'pnpm'),
    pnpm_config_store_dir: `${CACHES}/pnpm`,
    ...(movesPython && { PYTHONUSERBASE: join(home, GLOBAL) }),
    // The system's packages are read-only here, so Debian's refusal of `pip install --user` protects nothing.
    PIP_BREAK_SYSTEM_PACKAGES: '1',
    // Through the link in the home, `uv cache clean` fails.
    UV_CACHE_DIR: `${CACHES}/uv`,
    // Its cache is on another mount than the project, which it would warn of at every install.
    UV_LINK_MODE: 'copy',
  };
}

/** Fills `source`, which the box shows at the folder's path, and gives the mounts of what is installed there. */
export function openUp({ path, installed, settings, holdsPrograms }: OpenFolder, source: string): Mount[] {
  for (const name of [...installed, ...settings]) mkdirSync(dirname(join(source, name)), { recursive: true });
  const copy = (name: string) => copyFileSync(join(path, name), join(source, name), constants.COPYFILE_FICLONE);
  for (const name of settings) if (lstatSync(join(path, name)).isFile()) copy(name);

  // Nothing can replace a mount, so programs are copied while that is cheap.
  let room = holdsPrograms && installed.length > 0 ? Math.min(MAX_COPIED_BYTES, freeBytes(source) / 8) : 0;
  return installed.flatMap((name) => {
    const entry = join(path, name);
    const found = lstatSync(entry);
    // It stays a link, as a mount would show whatever it leads to.
    if (found.isSymbolicLink()) symlinkSync(readlinkSync(entry), join(source, name));
    else if (found.isFile() && found.size < room && isReadable(entry)) {
      room -= found.size;
      copy(name);
    } else return { path: entry, source: entry, writable: false };
    return [];
  });
}

function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

function isReadable(file: string): boolean {
  try {
    accessSync(file, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function findProgram(host: Environment, name: string): string | undefined {
  return searchPath(host)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** Node ships with the headers that a native addon needs, but node-gyp looks only in its own cache and online. */
function nodeHeaders(host: Environment): { version: string; folder: string } | undefined {
  const node = realPath(findProgram(host, 'node') ?? '');
  const folder = node && join(node, '../../include');
  if (!folder || !existsSync(join(folder, 'node/node_version.h'))) return undefined;
  const text = readFileSync(join(folder, 'node/node_version.h'), 'utf8');
  const parts = [...text.matchAll(/^#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)/gm)].map(([, number]) => number);
  return { version: parts.join('.'), folder };
}
