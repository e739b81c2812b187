import { isAbsolute, resolve } from 'node:path';
import type { Environment } from '../log.ts';

export const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];

/** Each names the root of a toolchain, which may lie apart from its programs on `PATH`. */
export const TOOLCHAIN_ROOTS = [
  'CONDA_PREFIX',
  'DOTNET_ROOT',
  'GOROOT',
  'JAVA_HOME',
  'PYENV_ROOT',
  'RBENV_ROOT',
  'RUSTUP_HOME',
  'VIRTUAL_ENV',
];

/** The launcher's variables that enter the box. None can hold a credential. */
const PASSED = [
  ...['CI', 'LANG', 'LANGUAGE', 'LC_ALL', 'LC_COLLATE', 'LC_CTYPE', 'LOGNAME', 'TZ', 'USER'],
  ...['GOTOOLCHAIN', 'LD_LIBRARY_PATH', 'PKG_CONFIG_PATH', 'PYENV_VERSION', 'RBENV_VERSION', 'RUSTUP_TOOLCHAIN'],
  ...TOOLCHAIN_ROOTS,
];

/** A relative entry is dropped, as it would lead into whatever folder a command runs in. */
export function searchPath(host: Environment): string[] {
  return [...new Set([...(host.PATH ?? '').split(':').filter((folder) => isAbsolute(folder)), ...SYSTEM_PATH])];
}

/** The box's private home lies at the path of the launcher's, so that toolchains find themselves. */
export function homeOf({ HOME = '' }: Environment): string {
  return isAbsolute(HOME) && resolve(HOME) !== '/' ? resolve(HOME) : '/home/box';
}

export function baseEnvironment(host: Environment): Record<string, string> {
  const passed = PASSED.flatMap((name) => (host[name] ? [[name, host[name]]] : []));
  return {
    LANG: 'C.UTF-8',
    ...Object.fromEntries(passed),
    HOME: homeOf(host),
    PATH: searchPath(host).join(':'),
    SHELL: '/bin/bash',
    TERM: 'dumb',
    // The home is new each time, so npm would ask its registry for a newer npm in every run, even for `npm test`.
    npm_config_update_notifier: 'false',
  };
}
