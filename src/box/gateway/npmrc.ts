import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'ini';
import type { Environment } from '../../environment.ts';

/** What actions/setup-node exports when the job has no token. */
const NO_TOKEN = 'XXXXX-XXXXX-XXXXX-XXXXX';

/** An `Authorization` header that the runner's own package manager would send to every URL under `url`. */
export interface RegistryCredential {
  url: string;
  authorization: string;
}

/**
 * npm leaves out each setting that looks like a secret: credentials, and any path or URL with a UUID in it. Those are
 * read from its variables and its two files. `configured` names the settings that those give.
 */
export async function completeNpmSettings(
  told: Record<string, unknown>,
  host: Environment,
): Promise<{ settings: Map<string, string>; configured: Set<string> }> {
  const known = new Map<string, string>();
  for (const [name, value] of Object.entries(host)) {
    const [, key] = /^npm_config_(.+)/i.exec(name) ?? [];
    if (key && value) known.set(key.startsWith('//') ? key : key.toLowerCase(), value);
  }
  const inVariables = [...known.keys()];
  for (const [key, value] of Object.entries(told)) if (typeof value === 'string') known.set(key, value);

  const files = [known.get('globalconfig'), known.get('userconfig') ?? (host.HOME && join(host.HOME, '.npmrc'))];
  const texts = await Promise.all(files.map((file) => (file ? readFile(file, 'utf8').catch(() => '') : '')));
  const inFiles = new Map(texts.flatMap((text) => settingsIn(text, host)));
  return { settings: new Map([...inFiles, ...known]), configured: new Set([...inVariables, ...inFiles.keys()]) };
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
  const expand = (part: string) => part.replace(/\$\{([^${}?]+)\??\}/g, (_, name: string) => host[name] ?? '');
  return Object.entries(parse(text)).flatMap(([key, value]) =>
    typeof value === 'string' ? [[expand(key), expand(value)]] : [],
  );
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
