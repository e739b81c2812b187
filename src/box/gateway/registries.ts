import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { unescape as decode } from 'node:querystring';
import { promisify } from 'node:util';
import * as z from 'zod';
import type { Environment } from '../../environment.ts';
import { messageOf } from '../../errors.ts';
import { isWebAddress } from '../../text/web-address.ts';
import { destinationOf } from './destination.ts';
import { basic, completeNpmSettings, npmCredentials, type RegistryCredential } from './npmrc.ts';

export interface Index {
  url: string;
  kind: 'npm' | 'python';
}

/** A server that stands in for a public registry on this machine. Both end in a slash. */
export interface Mirror {
  kind: Index['kind'];
  url: string;
  publicUrl: string;
}

/** What the runner's package managers are set up to use. No URL, variable or line here holds a credential. */
export interface Registries {
  /** For `context.run.registries`. */
  hosts: string[];
  urls: string[];
  /** Those of `urls` whose pages list downloads. */
  indexes: Index[];
  mirrors: Mirror[];
  credentials: RegistryCredential[];
  /** The same settings for the box, whose home is empty. */
  env: Record<string, string>;
  npmrc: string[];
  /** Files of the authorities that the package managers trust. */
  caFiles: string[];
  warnings: string[];
}

type Answer = Partial<Omit<Registries, 'hosts'>>;

/** Runs a package manager and gives what it printed. */
type RunManager = (...args: string[]) => Promise<string>;

const TIMEOUT_MS = 15_000;
const YARN_HOST = 'registry.yarnpkg.com';
const PYPI = 'https://pypi.org/simple';

/** How a company keeps its mirror out of lock files. */
const OMIT_ADDRESSES = 'omit-lockfile-registry-resolved';

const JAVA_REPOSITORIES = [
  'https://repo.maven.apache.org',
  'https://repo1.maven.org',
  'https://plugins.gradle.org',
  'https://services.gradle.org',
];

/** Public indexes whose files are on another host. */
const DOWNLOAD_HOSTS: Record<string, string> = {
  'pypi.org': 'https://files.pythonhosted.org',
  'index.crates.io': 'https://static.crates.io',
  'rubygems.org': 'https://index.rubygems.org',
  'proxy.golang.org': 'https://sum.golang.org',
};

/** Each is consulted if one of its programs is on `PATH`. */
const MANAGERS: { programs: string[]; consult(ask: RunManager, host: Environment): Promise<Answer> | Answer }[] = [
  { programs: ['npm'], consult: askNpm },
  { programs: ['corepack'], consult: (_, host) => corepackSettings(host) },
  { programs: ['yarn'], consult: askYarn },
  { programs: ['pip', 'pip3'], consult: askPip },
  { programs: ['go'], consult: askGo },
  // These have no stable command that prints their settings.
  { programs: ['uv'], consult: (_, host) => uvSettings(host) },
  { programs: ['cargo'], consult: () => ({ urls: ['https://index.crates.io'] }) },
  { programs: ['mvn', 'gradle', 'java'], consult: () => ({ urls: JAVA_REPOSITORIES }) },
  { programs: ['gem'], consult: () => ({ urls: ['https://rubygems.org'] }) },
];

export const NO_REGISTRIES: Registries = combine([]);

/** Asks the package managers, all at once. A pull request may have filled `workspace`, so none of it has a say. */
export async function findRegistries(host: Environment, workspace: string): Promise<Registries> {
  const trusted = withoutWorkspace(host, workspace);
  const folders = trusted.PATH?.split(delimiter).filter(Boolean) ?? [];
  const env = { ...trusted, COREPACK_ENABLE_NETWORK: '0', GOTOOLCHAIN: 'local', npm_config_update_notifier: 'false' };
  const answers = MANAGERS.map(async ({ programs, consult }): Promise<Answer> => {
    const program = programs.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
    if (!program) return {};
    // Package managers look for a project's settings from their working directory upwards.
    const ask: RunManager = async (...args) =>
      (await promisify(execFile)(program, args, { cwd: '/', env, timeout: TIMEOUT_MS })).stdout;
    try {
      return await consult(ask, trusted);
    } catch (error) {
      return { warnings: [`${program} did not name its registry, so the box cannot reach it: ${messageOf(error)}`] };
    }
  });
  return combine(await Promise.all(answers));
}

function withoutWorkspace(host: Environment, workspace: string): Environment {
  const real = (path: string) => (existsSync(path) ? realpathSync(path) : path);
  const roots = [workspace, real(workspace)];
  const inside = (path: string) =>
    isAbsolute(path) && roots.some((root) => [path, real(path)].some((form) => `${form}/`.startsWith(`${root}/`)));
  const kept = Object.entries(host).filter(([, value = '']) => !value.split(/[\s:="']/).some(inside));
  const folders = (host.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder) && !inside(folder));
  return { ...Object.fromEntries(kept), PATH: folders.join(delimiter) };
}

async function askNpm(ask: RunManager, host: Environment): Promise<Answer> {
  const told = z
    .record(z.string(), z.unknown())
    .parse(JSON.parse(await ask('config', 'list', '--json', '--logs-max=0')));
  const { settings, configured } = await completeNpmSettings(told, host);
  const caFile = settings.get('cafile');
  const named = [...settings].filter(([key, url]) => /^(@[\w.~-]+:)?registry$/.test(key) && isWebAddress(url));
  const urls = named.map(([, url]) => url);
  const registry = withoutLogin(settings.get('registry') ?? '').replace(/\/$/, '');
  const replaced = configured.has('registry') ? await defaultRegistry(ask) : undefined;
  return {
    urls,
    indexes: urls.map((url) => ({ url: withoutLogin(url), kind: 'npm' })),
    credentials: npmCredentials(settings, urls),
    mirrors: replaced ? mirrorOf(replaced, registry, 'npm') : [],
    npmrc: [
      ...named.map(([key, url]) => `${key}=${withoutLogin(url)}`),
      ...(told[OMIT_ADDRESSES] === true ? [`${OMIT_ADDRESSES}=true`] : []),
    ],
    env: { COREPACK_NPM_REGISTRY: registry, YARN_NPM_REGISTRY_SERVER: registry },
    caFiles: caFile ? [caFile] : [],
  };
}

/** The long list shows a replaced setting as a comment, and npm's own default comes first. */
async function defaultRegistry(ask: RunManager): Promise<string | undefined> {
  return /^; registry = "(.+?)\/?" ; overridden/m.exec(await ask('config', 'list', '--long', '--logs-max=0'))?.[1];
}

/** The setting has another name from Yarn 2 on. Where that is left as it comes, the box's Yarn gets npm's registry. */
async function askYarn(ask: RunManager): Promise<Answer> {
  const classic = await ask('config', 'get', 'registry').catch(() => null);
  const url = (classic ?? (await ask('config', 'get', 'npmRegistryServer'))).trim();
  if (!isWebAddress(url) || new URL(url).host === YARN_HOST) return { urls: [url] };
  return {
    urls: [url],
    indexes: [{ url: withoutLogin(url), kind: 'npm' }],
    env: classic ? {} : { YARN_NPM_REGISTRY_SERVER: withoutLogin(url) },
  };
}

/** A registry of Corepack's own, if the job names one. Otherwise it gets npm's. */
function corepackSettings(host: Environment): Answer {
  const {
    COREPACK_NPM_REGISTRY: named = '',
    COREPACK_NPM_TOKEN: token,
    COREPACK_NPM_USERNAME: user,
    COREPACK_NPM_PASSWORD: password,
  } = host;
  if (!isWebAddress(named)) return {};
  const url = withoutLogin(named);
  const authorization = token ? `Bearer ${token}` : user && password && basic(`${user}:${password}`);
  return {
    urls: [named],
    indexes: [{ url, kind: 'npm' }],
    credentials: authorization ? [{ url, authorization }] : [],
    env: { COREPACK_NPM_REGISTRY: url },
  };
}

function mirrorOf(publicUrl: string, url: string, kind: Mirror['kind']): Mirror[] {
  if (!isWebAddress(url) || new URL(url).host === new URL(publicUrl).host) return [];
  return [{ kind, url: withoutLogin(url).replace(/\/?$/, '/'), publicUrl: `${publicUrl}/` }];
}

async function askPip(ask: RunManager): Promise<Answer> {
  const lines = (await ask('config', 'list')).matchAll(/^([^=]+)=(['"])(.*)\2$/gm);
  const settings = new Map([...lines].map(([, key, , value = '']) => [key, value.replaceAll('\\n', ' ')]));
  const setting = (name: string) =>
    [':env:', 'install', 'global'].map((section) => settings.get(`${section}.${name}`)).find(Boolean);
  const urlsIn = (name: string) => setting(name)?.split(/\s+/).filter(isWebAddress) ?? [];
  const named = {
    PIP_INDEX_URL: setting('index-url') ? urlsIn('index-url') : [PYPI],
    PIP_EXTRA_INDEX_URL: urlsIn('extra-index-url'),
    PIP_FIND_LINKS: urlsIn('find-links'),
  };
  const [cert, trustedHosts] = [setting('cert'), setting('trusted-host')];
  const { env, ...indexes } = pythonSettings(named);
  return {
    ...indexes,
    env: { ...env, ...(trustedHosts && { PIP_TRUSTED_HOST: trustedHosts }) },
    caFiles: cert ? [cert] : [],
  };
}

function uvSettings(host: Environment): Answer {
  const names = ['UV_DEFAULT_INDEX', 'UV_INDEX_URL', 'UV_INDEX', 'UV_EXTRA_INDEX_URL'];
  const answer = pythonSettings(
    Object.fromEntries(names.map((name) => [name, host[name]?.split(' ').filter(isWebAddress) ?? []])),
  );
  return host.UV_DEFAULT_INDEX || host.UV_INDEX_URL ? answer : { ...answer, urls: [PYPI, ...(answer.urls ?? [])] };
}

function pythonSettings(variables: Record<string, string[]>): Answer {
  const set = Object.entries(variables).filter(([, urls]) => urls.length > 0);
  const urls = set.flatMap(([, urls]) => urls);
  const env = Object.fromEntries(set.map(([name, urls]) => [name, urls.map(withoutLogin).join(' ')]));
  const main = env.PIP_INDEX_URL ?? env.UV_DEFAULT_INDEX ?? env.UV_INDEX_URL ?? '';
  const indexes = urls.map((url): Index => ({ url: withoutLogin(url), kind: 'python' }));
  return { urls, indexes, mirrors: mirrorOf(PYPI, main, 'python'), env };
}

async function askGo(ask: RunManager): Promise<Answer> {
  const [proxies = '', sumDatabase = '', unsummed = ''] = (await ask('env', 'GOPROXY', 'GOSUMDB', 'GONOSUMDB')).split(
    '\n',
  );
  return {
    urls: proxies.split(/[,|]/),
    env: { GOPROXY: proxies.replace(/[^,|]+/g, withoutLogin), GOSUMDB: sumDatabase, GONOSUMDB: unsummed },
  };
}

function combine(answers: readonly Answer[]): Registries {
  const named = answers.flatMap((answer) => answer.urls ?? []).filter(isWebAddress);
  const downloads = named.flatMap((url) => DOWNLOAD_HOSTS[new URL(url).host] ?? []);
  const urls = [...new Set([...named.map(withoutLogin), ...downloads])];
  return {
    hosts: [...new Set(urls.map((url) => destinationOf(new URL(url)).host))],
    urls,
    indexes: answers.flatMap((answer) => answer.indexes ?? []),
    mirrors: answers.flatMap((answer) => answer.mirrors ?? []),
    credentials: [...answers.flatMap((answer) => answer.credentials ?? []), ...named.flatMap(loginIn)],
    env: Object.assign({}, ...answers.map((answer) => answer.env)),
    npmrc: answers.flatMap((answer) => answer.npmrc ?? []),
    caFiles: answers.flatMap((answer) => answer.caFiles ?? []),
    warnings: answers.flatMap((answer) => answer.warnings ?? []),
  };
}

function withoutLogin(url: string): string {
  return url.replace(/^(\w+:\/\/)[^/]*@/, '$1');
}

/** pip and Go send the login in an index's URL to the whole of its server. */
function loginIn(text: string): RegistryCredential[] {
  const { origin, username, password } = new URL(text);
  return username || password ? [{ url: origin, authorization: basic(decode(`${username}:${password}`)) }] : [];
}
