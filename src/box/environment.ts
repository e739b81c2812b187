import { isAbsolute, join, resolve } from 'node:path';
import type { Environment } from '../environment.ts';

export const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];

/** In the home. Global installs go here, as the machine's own place for them is read-only. */
export const GLOBAL = '.global';

/** In the home. Installers put a user's programs here, beside those that earlier steps installed. */
export const USER_PROGRAMS = ['.local/bin', '.cargo/bin', 'go/bin'];

/** Holds the box's `aliases`. */
export const ALIASES = '/run/strands/bin';

/** Each names the root of a toolchain, which may lie apart from its programs on `PATH`. */
export const TOOLCHAIN_ROOTS = [
  'CONDA_PREFIX',
  'DOTNET_ROOT',
  'GOROOT',
  'JAVA_HOME',
  'PYENV_ROOT',
  'RBENV_ROOT',
  'VIRTUAL_ENV',
];

/** The launcher's variables that enter the box. None can hold a credential. */
const PASSED = [
  ...['CI', 'LANG', 'LANGUAGE', 'LC_ALL', 'LC_COLLATE', 'LC_CTYPE', 'LOGNAME', 'TZ', 'USER'],
  ...['GOTOOLCHAIN', 'LD_LIBRARY_PATH', 'PKG_CONFIG_PATH', 'PYENV_VERSION', 'RBENV_VERSION', 'RUSTUP_TOOLCHAIN'],
  ...['COREPACK_HOME', 'CYPRESS_CACHE_FOLDER', 'PLAYWRIGHT_BROWSERS_PATH', 'PUPPETEER_CACHE_DIR', 'RUSTUP_HOME'],
  ...['CHROME_BIN', 'CHROME_PATH', 'PUPPETEER_EXECUTABLE_PATH', 'RUSTUP_AUTO_INSTALL'],
  ...TOOLCHAIN_ROOTS,
];

/** These enter even when empty, which for Corepack's keys has a meaning. */
const COREPACK_SETTINGS = /^COREPACK_(ENABLE_\w+|DEFAULT_TO_LATEST|ENV_FILE|INTEGRITY_KEYS)$/;

/** A relative entry is dropped, as it would lead into whatever folder a command runs in. */
export function searchPath(host: Environment): string[] {
  return [...new Set([...(host.PATH ?? '').split(':').filter((folder) => isAbsolute(folder)), ...SYSTEM_PATH])];
}

/** The box's private home lies at the path of the launcher's, so that toolchains find themselves. */
export function homeOf({ HOME = '' }: Environment): string {
  return isAbsolute(HOME) && resolve(HOME) !== '/' ? resolve(HOME) : '/home/box';
}

/** `PATH` for the agent's programs, and for the launcher's own, which nothing that the agent installs may replace. */
export function pathsOf(path: string, { home, hasAliases }: { home: string; hasAliases: boolean }) {
  const given = path.split(':');
  const installs = [`${GLOBAL}/bin`, `${GLOBAL}/pnpm`, `${GLOBAL}/pnpm/bin`, `${GLOBAL}/corepack`, ...USER_PROGRAMS]
    .map((folder) => join(home, folder))
    .filter((folder) => !given.includes(folder));
  const userPrograms = given.filter((folder) => USER_PROGRAMS.some((name) => folder === join(home, name)));
  const machine = given.filter((folder) => !userPrograms.includes(folder));
  return {
    theirs: [...installs, ...given, ...(hasAliases ? [ALIASES] : [])].join(':'),
    ours: [...machine, ...userPrograms, ...installs].join(':'),
  };
}

export function baseEnvironment(host: Environment): Record<string, string> {
  const passed = PASSED.flatMap((name) => (host[name] ? [[name, host[name]]] : []));
  const corepack = Object.entries(host).filter(([name, value]) => COREPACK_SETTINGS.test(name) && value !== undefined);
  return {
    LANG: 'C.UTF-8',
    ...Object.fromEntries([...passed, ...corepack]),
    HOME: homeOf(host),
    PATH: searchPath(host).join(':'),
    // Nobody is there to edit, so git takes the message that it proposes.
    EDITOR: 'true',
    // With no terminal, Python holds its output back, and loses it when it hangs or crashes.
    PYTHONUNBUFFERED: '1',
    SHELL: '/bin/bash',
    TERM: 'dumb',
    // The home is new each time, so npm would ask its registry for a newer npm in every run, even for `npm test`.
    npm_config_update_notifier: 'false',
  };
}
