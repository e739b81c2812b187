import { lstatSync, mkdirSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Environment } from '../environment.ts';
import { UserError } from '../errors.ts';
import type { BoxOptions, Egress, Grants } from './box.ts';
import { ALIASES } from './environment.ts';
import { CACHES, furnishHome, openUp } from './home.ts';
import { isWithin, type Mount, realPath } from './paths.ts';
import { findToolchains } from './toolchains.ts';

const TOP_LEVEL = ['/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];

/** All of /etc would bring password hashes, host keys and registry tokens with it. */
const SETTINGS =
  /^(alternatives|chromium(\.d)?|debian_version|firefox(-esr)?|fonts|group|java(-.*)?|ld\.so\..*|locale\.alias|localtime|magic|mime\.types|mono|nsswitch\.conf|os-release|passwd|perl|php|protocols|python3[\d.]*|R|services|shells|terminfo|timezone|crypto-policies)$/;
const SYSTEM_EXTRAS = [
  ...['/etc/ssl/certs', '/etc/ssl/openssl.cnf', '/etc/pki/ca-trust', '/etc/pki/tls/certs'],
  ...['/etc/maven/m2.conf', '/etc/maven/logging', '/sys/devices/system/cpu'],
  ...['/opt/google/chrome', '/opt/microsoft/msedge'],
];

export const HOSTNAME = 'box';
export const SUPERVISOR = '/run/strands/supervisor';
export const socketFor = (port: number) => `/run/strands/${port}.sock`;

interface LayoutOptions extends Required<Pick<BoxOptions, 'workspace' | 'aliases' | 'stateDir' | 'cacheDir'>> {
  host: Environment;
  home: string;
  grants: Grants;
  egress: Egress | undefined;
  ownDir: string;
}

interface Layout {
  /** For bubblewrap. */
  args: string[];
  /** What any program may read: system folders and toolchains. */
  readable: string[];
  /** What tells the package managers where to install. */
  env: Record<string, string>;
}

/** /bin and its like: links into /usr on most systems, and folders on the rest. */
export function systemLinks(): string[] {
  return TOP_LEVEL.flatMap((path) => {
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found) return [];
    return found.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
  });
}

/** Decides what the box shows, and makes its private folders and files in `ownDir`. */
export function layOut(options: LayoutOptions): Layout {
  const { workspace, host, home, grants, aliases, egress, stateDir, cacheDir, ownDir } = options;
  const offLimits = [workspace.path, workspace.source, stateDir].flatMap((path) => [path, realPath(path) ?? path]);
  const toolchains = findToolchains({ host, home, system: ['/usr', ...TOP_LEVEL], offLimits });
  const settings = readdirSync('/etc').filter((name) => SETTINGS.test(name));
  const system = ['/usr', ...settings.map((name) => `/etc/${name}`), ...SYSTEM_EXTRAS].filter(realPath);

  const { read = [], read_file = [], list = [], metadata = [], exec = [], write = [], write_file = [] } = grants;
  const inPlace = (paths: string[], writable: boolean) =>
    paths.filter((path) => !isWithin(workspace.path, path)).map((path) => ({ path, source: path, writable }));
  const granted = [...read, ...read_file, ...list, ...metadata, ...exec].filter(
    (path) => !TOP_LEVEL.some((folder) => isWithin(folder, path)),
  );
  const shared = outermost([
    ...inPlace([...write, ...write_file], true),
    ...inPlace([...system, ...toolchains.shown, ...granted], false),
  ]);
  const isShared = (path: string) => shared.some((mount) => isWithin(mount.path, path));
  if (isShared(workspace.path) && realPath(workspace.path) !== workspace.path) {
    // Programs would reach it by another path, and no rule would know that for the workspace.
    throw new UserError(
      `The workspace ${workspace.path} lies behind a symbolic link. Name the folder that it leads to.`,
    );
  }

  const folder = (path: string, name: string): Mount => {
    mkdirSync(join(ownDir, name));
    return { path, source: join(ownDir, name), writable: true };
  };
  const file = (path: string, name: string, content: string): Mount => {
    writeFileSync(join(ownDir, name), content);
    return { path, source: join(ownDir, name), writable: false };
  };
  // A grant may enclose the launcher's own folders.
  const covered = [stateDir, workspace.source].filter((path) => isShared(path) && !isWithin(workspace.path, path));
  const ownHome = folder(home, 'home');
  // A grant says more exactly what the user wants there.
  const isGranted = (path: string) => [...granted, ...write].some((root) => isWithin(root, path));
  const open = toolchains.open.filter(({ path }) => !isGranted(path));
  const opened = open.flatMap((entry, index) => {
    const inHome = isWithin(home, entry.path) && !isShared(entry.path);
    if (inHome) return openUp(entry, join(ownHome.source, relative(home, entry.path)));
    if (isShared(entry.path) && realPath(entry.path) !== entry.path) return [];
    const own = folder(entry.path, `open-${index}`);
    return [own, ...openUp(entry, own.source)];
  });
  const taken = [...shared, ...opened, workspace].map(({ path }) => path).filter((path) => isWithin(home, path));
  const env = furnishHome({
    host,
    home,
    source: ownHome.source,
    cacheDir,
    taken,
    npmrc: egress?.env.NPM_CONFIG_USERCONFIG,
  });
  const mounts = [
    folder('/tmp', 'tmp'),
    folder('/var/tmp', 'var-tmp'),
    // On disk, since memory that a file holds is not freed by killing the command that wrote it.
    folder('/dev/shm', 'shm'),
    ownHome,
    { path: CACHES, source: cacheDir, writable: true },
    ...shared,
    ...opened,
    ...covered.map((path, index) => folder(path, `cover-${index}`)),
    // Maven stops at an empty settings file.
    ...toolchains.credentials.map((path, index) =>
      file(path, `blank-${index}`, /\.xml$/.test(path) ? '<settings/>' : ''),
    ),
    file('/etc/hosts', 'hosts', `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`),
    { ...workspace, writable: true },
    ...(egress?.files ?? []).map((path) => ({ path, source: path, writable: false })),
    ...(egress?.forwards ?? []).map(({ port, socket }) => ({ path: socketFor(port), source: socket, writable: false })),
  ];
  const args = [
    ...systemLinks(),
    ...['--proc', '/proc', '--dev', '/dev', '--symlink', '../proc/self/mounts', '/etc/mtab'],
    ...byDepth(mounts).flatMap(({ path, source, writable }) => [writable ? '--bind' : '--ro-bind', source, path]),
    ...Object.entries(aliases).flatMap(([name, program]) => ['--symlink', program, join(ALIASES, name)]),
    ...['--remount-ro', '/dev'],
  ];
  return { args, readable: [...system, ...toolchains.shown, ...toolchains.open.map(({ path }) => path)], env };
}

/** A folder must be mounted before what lies in it. Of two at one path, the later one is seen. */
function byDepth(mounts: Mount[]): Mount[] {
  return mounts.toSorted((a, b) => a.path.length - b.path.length);
}

/** Drops each mount that an enclosing one already provides. */
function outermost(mounts: Mount[]): Mount[] {
  const kept: Mount[] = [];
  for (const mount of byDepth(mounts)) {
    if (!kept.some(({ path, writable }) => isWithin(path, mount.path) && (writable || !mount.writable)))
      kept.push(mount);
  }
  return kept;
}
