import { type Dirent, globSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import type { Environment } from '../environment.ts';
import { searchPath, TOOLCHAIN_ROOTS, USER_PROGRAMS } from './environment.ts';
import { isWithin, realPath } from './paths.ts';

/** What is shown of a toolchain's root. The rest, such as `etc/npmrc` or `credentials.toml`, stays outside. */
const PARTS = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg'];

/** More parts, of a root that holds the first of them. Elsewhere a `conf` or a `src` could be anybody's. */
const PARTS_BY_KIND = [
  ['conda-meta', 'ssl', 'x86_64-conda-linux-gnu', 'aarch64-conda-linux-gnu'],
  ['shims', 'versions', 'version', 'plugins', 'installs'], // pyenv, rbenv, asdf, mise
  ['release', 'conf', 'jmods'], // Java
  ['boot', 'conf'], // Maven
  ['go.env', 'VERSION', 'api', 'pkg', 'src'],
  ['dotnet', 'host', 'packs', 'sdk', 'sdk-manifests', 'shared', 'templates'],
];

/** `~/.local/share` holds keyrings and every application's data. */
const PARTS_OF_LOCAL = ['bin', 'lib', 'include'];

const CREDENTIALS =
  /^(\.env(\..*)?|\.git-credentials|\.netrc|\.?npmrc|\.pypirc|auth\.json|credentials(\.(toml|json))?|id_(rsa|dsa|ecdsa|ed25519)|settings(-security)?\.xml|.*\.(key|p12|pfx))$/;

/** A folder in which a tool keeps what it has installed, and where it must be able to install more. */
interface ToolStore {
  path: string;
  /** Globs, from `path`. */
  installed: string;
  settings?: string;
}

/** Each lies where its variable says, or else at its usual place in the home. */
const STORES = [
  {
    variable: 'RUSTUP_HOME',
    usual: '.rustup',
    installed: '{toolchains/*,bin}',
    settings: '{settings.toml,update-hashes/*}',
  },
  { variable: 'COREPACK_HOME', usual: '.cache/node/corepack', installed: 'v1/*/*', settings: 'lastKnownGood.json' },
  { variable: 'PLAYWRIGHT_BROWSERS_PATH', usual: '.cache/ms-playwright', installed: '*-[0-9]*' },
  { variable: 'PUPPETEER_CACHE_DIR', usual: '.cache/puppeteer', installed: '{chrome*,firefox}/*' },
  { variable: 'CYPRESS_CACHE_FOLDER', usual: '.cache/Cypress', installed: '[0-9]*' },
  { usual: '.cache/node-gyp', installed: '[0-9]*' },
];

/** Private and writable in the box. It starts with these of the machine's entries, named from `path`. */
export interface OpenFolder {
  path: string;
  /** Read-only. */
  installed: string[];
  /** Copied. */
  settings: string[];
  /** Its files are programs, which an installer may want to replace. */
  holdsPrograms: boolean;
}

interface Toolchains {
  /** Files and folders to show, read-only. */
  shown: string[];
  /** Files in those folders to cover up. */
  credentials: string[];
  open: OpenFolder[];
}

interface ToolchainSearch {
  host: Environment;
  home: string;
  /** Folders that the box shows anyway. */
  system: readonly string[];
  /** Folders of which no part may be shown as a toolchain. */
  offLimits: readonly string[];
}

/** What the programs on the launcher's `PATH` need in order to run. */
export function findToolchains({ host, home, system, offLimits }: ToolchainSearch): Toolchains {
  const shown = new Set<string>();
  const scanned = new Set<string>();
  const personal = [home, realPath(home) ?? home, host.RUNNER_TEMP ?? '/tmp', '/tmp', '/var/tmp', '/run', '/etc'];

  const inSystem = (path: string) => system.some((folder) => isWithin(folder, path));
  const isShown = (path: string) => inSystem(path) || [...shown].some((folder) => isWithin(folder, path));
  const holdsPersonal = (path: string) => personal.some((folder) => isWithin(path, folder));
  const isOffLimits = (path: string) => offLimits.some((folder) => isWithin(folder, path) || isWithin(path, folder));

  function show(path: string): boolean {
    const real = realPath(path);
    if (!real || [path, real].some((spelling) => holdsPersonal(spelling) || isOffLimits(spelling))) return false;
    for (const spelling of [real, path]) if (!isShown(spelling)) shown.add(spelling);
    return true;
  }

  function showRoot(root: string): void {
    if (holdsPersonal(root) || isOffLimits(root) || isShown(root)) return;
    const names = entries(root).map(({ name }) => name);
    const ofItsKind = PARTS_BY_KIND.filter(([marker = '']) => names.includes(marker)).flat();
    const parts = root === join(home, '.local') ? PARTS_OF_LOCAL : [...PARTS, ...ofItsKind];
    for (const name of names) if (parts.includes(name)) show(join(root, name));
  }

  function showPrograms(folder: string): void {
    if (scanned.has(folder)) return;
    scanned.add(folder);
    if (!show(packagesAround(folder) ?? folder)) return;
    const real = realPath(folder) ?? folder;
    for (const spelling of new Set([folder, real])) {
      if (/^(s?bin|shims)$/.test(basename(spelling))) showRoot(dirname(spelling));
    }
    for (const entry of entries(folder)) if (entry.isSymbolicLink()) followLink(join(real, entry.name));
  }

  /** pipx, uv and Homebrew put only a link on `PATH`, and a virtual environment links to its Python. */
  function followLink(link: string): void {
    const next = resolve(dirname(link), readlinkSync(link));
    const real = inSystem(link) && inSystem(next) ? next : realPath(link);
    if (!real || (inSystem(link) && inSystem(real)) || !isProgram(real)) return;
    for (const target of [next, real]) {
      const packages = packagesAround(target);
      if (packages) show(packages);
      else if (basename(dirname(target)) === 'bin') showPrograms(dirname(target));
      else show(target);
    }
  }

  // /bin is /usr/bin on most systems, and has too many links to follow twice.
  const folders = searchPath(host).map((folder) => (inSystem(folder) && realPath(folder)) || resolve(folder));
  for (const folder of folders) showPrograms(folder);
  for (const root of TOOLCHAIN_ROOTS.map((name) => host[name])) if (root && isAbsolute(root)) showRoot(resolve(root));

  const stores = STORES.flatMap(({ variable, usual, ...layout }) => {
    const named = variable && host[variable];
    const path = named && isAbsolute(named) ? resolve(named) : join(home, usual);
    const spellings = [path, realPath(path) ?? path];
    return spellings.some((spelling) => holdsPersonal(spelling) || isOffLimits(spelling)) ? [] : { path, ...layout };
  });
  // Only if it is on PATH does the box show what is in such a folder.
  const programs = USER_PROGRAMS.map((name) => join(home, name)).filter((path) => shown.has(path));
  const open = [...stores, ...programs.map((path) => ({ path, installed: '*' }))].map((store) => ({
    ...listContent(store),
    holdsPrograms: programs.includes(store.path),
  }));
  const installed = open.flatMap(({ path, installed }) => installed.map((name) => join(path, name)));
  for (const path of shown)
    if (programs.includes(path) || installed.some((entry) => isWithin(entry, path))) shown.delete(path);

  const credentials = [...shown, '/usr/etc', '/usr/local/etc'].flatMap((folder) =>
    entries(folder)
      .filter((entry) => entry.isFile() && CREDENTIALS.test(entry.name))
      .map(({ name }) => join(folder, name)),
  );
  return { shown: [...shown], credentials, open };
}

function listContent({ path, installed, settings }: ToolStore) {
  const matches = (pattern: string) =>
    globSync(pattern, { cwd: path }).filter((name) => !CREDENTIALS.test(basename(name)));
  return { path, installed: matches(installed), settings: settings ? matches(settings) : [] };
}

/** The outermost `node_modules` that holds this path: a Node program may load any package in it. */
function packagesAround(path: string): string | undefined {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
}

function isProgram(path: string): boolean {
  const found = statSync(path);
  return found.isFile() && (found.mode & 0o111) !== 0;
}

function entries(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
