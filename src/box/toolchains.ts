import { type Dirent, readdirSync, readlinkSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import type { Environment } from '../log.ts';
import { searchPath, TOOLCHAIN_ROOTS } from './environment.ts';
import { isWithin, realPath } from './paths.ts';

/** What is shown of a toolchain's root. The rest, such as `etc/npmrc` or `credentials.toml`, stays outside. */
const PARTS = new RegExp(
  `^(${[
    'bin|sbin|lib|lib32|lib64|libexec|include|share|[a-z0-9_]+-(conda-)?linux-gnu',
    'pyvenv\\.cfg|conda-meta|ssl', // Python
    'shims|versions|version|plugins|completions|installs|toolchains|settings\\.toml', // version managers
    'conf|jmods|release|boot', // Java and Maven
    'api|pkg|src|go\\.env|VERSION', // Go
    'dotnet|host|packs|sdk|sdk-manifests|shared|templates', // .NET
  ].join('|')})$`,
);

/** `~/.local/share` holds keyrings and every application's data. */
const PARTS_OF_LOCAL = /^(bin|lib|include)$/;

const CREDENTIALS =
  /^(\.env(\..*)?|\.git-credentials|\.netrc|\.?npmrc|\.pypirc|auth\.json|credentials(\.(toml|json))?|id_(rsa|dsa|ecdsa|ed25519)|settings(-security)?\.xml|.*\.(key|p12|pfx))$/;

export interface Toolchains {
  /** Files and folders to show, read-only. */
  shown: string[];
  /** Files in those folders to cover up. */
  credentials: string[];
}

interface Surroundings {
  host: Environment;
  home: string;
  /** Folders that the box shows anyway. */
  system: readonly string[];
  /** Folders of which no part may be shown as a toolchain. */
  offLimits: readonly string[];
}

/** What the programs on the launcher's `PATH` need in order to run. */
export function findToolchains({ host, home, system, offLimits }: Surroundings): Toolchains {
  const shown = new Set<string>();
  const scanned = new Set<string>();
  const personal = [home, realPath(home) ?? home, '/tmp', '/var/tmp', '/run', '/etc'];

  const isShown = (path: string) => [...system, ...shown].some((folder) => isWithin(folder, path));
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
    const parts = root === join(home, '.local') ? PARTS_OF_LOCAL : PARTS;
    for (const { name } of entries(root)) if (parts.test(name)) show(join(root, name));
  }

  function showPrograms(folder: string): void {
    if (scanned.has(folder)) return;
    scanned.add(folder);
    // The distribution's own programs need nothing outside /usr.
    if (/^\/usr\/s?bin$/.test(realPath(folder) ?? '') || !show(packagesAround(folder) ?? folder)) return;
    for (const spelling of new Set([folder, realPath(folder) ?? folder])) {
      if (/^(s?bin|shims)$/.test(basename(spelling))) showRoot(dirname(spelling));
    }
    for (const entry of entries(folder)) if (entry.isSymbolicLink()) followLink(join(folder, entry.name));
  }

  /** pipx, uv and Homebrew put only a link on `PATH`, and a virtual environment links to its Python. */
  function followLink(link: string): void {
    if (!isProgram(link)) return;
    const target = resolve(realPath(dirname(link)) ?? '', readlinkSync(link));
    const packages = packagesAround(target);
    if (packages) show(packages);
    else if (basename(dirname(target)) === 'bin') showPrograms(dirname(target));
    else show(target);
  }

  for (const folder of searchPath(host)) showPrograms(resolve(folder));
  const roots = TOOLCHAIN_ROOTS.map((name) => host[name]);
  if (scanned.has(join(home, '.cargo/bin'))) roots.push(join(home, '.rustup'));
  for (const root of roots) if (root && isAbsolute(root)) showRoot(resolve(root));

  const credentials = [
    ...shown,
    ...system.flatMap((folder) => [join(folder, 'etc'), join(folder, 'local/etc')]),
  ].flatMap((folder) =>
    entries(folder)
      .filter((entry) => entry.isFile() && CREDENTIALS.test(entry.name))
      .map(({ name }) => join(folder, name)),
  );
  return { shown: [...shown], credentials };
}

/** The outermost `node_modules` that holds this path: a Node program may load any package in it. */
function packagesAround(path: string): string | undefined {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
}

function isProgram(path: string): boolean {
  if (!realPath(path)) return false;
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
