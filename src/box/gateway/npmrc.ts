import { readFile } from 'node:fs/promises';
import type { Environment } from '../../log.ts';

/** What actions/setup-node exports when the job has no token. */
const NO_TOKEN = 'XXXXX-XXXXX-XXXXX-XXXXX';

/** An `Authorization` header that the runner's own package manager would send to every URL under `url`. */
export interface RegistryCredential {
  url: string;
  authorization: string;
}

/** npm prints no setting that holds a credential, so those are read from the files that it names. The last one wins. */
export async function readNpmSettings(files: readonly string[], host: Environment): Promise<Map<string, string>> {
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
  const settings = new Map(texts.flatMap((text) => settingsIn(text, host)));
  for (const [name, value] of Object.entries(host)) {
    const [, key] = /^npm_config_(.+)/i.exec(name) ?? [];
    if (key && value) settings.set(key.startsWith('//') ? key : key.toLowerCase(), value);
  }
  return settings;
}

export function npmCredentials(
  settings: ReadonlyMap<string, string>,
  registries: readonly string[],
): RegistryCredential[] {
  const prefixes = new Set([...settings.keys()].flatMap((key) => /^(\/\/.+):\w+$/.exec(key)?.[1] ?? []));
  return [...prefixes].flatMap((prefix) => {
    const authorization = authorizationFrom((key) => settings.get(`${prefix}:${key}`));
    // The key has no scheme. Only a registry that is itself set to http:// gets its credential in the clear.
    const plain = URL.parse(`http:${prefix}`);
    if (!authorization || !plain) return [];
    const scheme = registries.some((url) => new URL(url).origin === plain.origin) ? 'http' : 'https';
    return { url: `${scheme}:${prefix}`, authorization };
  });
}

function settingsIn(text: string, host: Environment): [string, string][] {
  return text.split('\n').flatMap((line) => {
    const expanded = line.trim().replace(/\$\{([^${}?]+)\??\}/g, (_, name: string) => host[name] ?? '');
    const [, key, , quoted, bare] = /^([^;#=\s]+)\s*=\s*(?:(["'])(.*)\2|([^\s;#]*))/.exec(expanded) ?? [];
    return key ? [[key, quoted ?? bare ?? '']] : [];
  });
}

function authorizationFrom(setting: (key: string) => string | undefined): string | null {
  const [token, pair, user, password] = ['_authToken', '_auth', 'username', '_password'].map(setting);
  if (token && token !== NO_TOKEN) return `Bearer ${token}`;
  if (pair) return `Basic ${pair}`;
  return user && password ? basic(`${user}:${Buffer.from(password, 'base64')}`) : null;
}

export function basic(userAndPassword: string): string {
  return `Basic ${Buffer.from(userAndPassword).toString('base64')}`;
}
