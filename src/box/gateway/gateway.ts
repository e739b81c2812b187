import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Environment } from '../../environment.ts';
import { UserError } from '../../errors.ts';
import type { Log } from '../../log.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Denial } from '../../policy/request.ts';
import type { Secrets } from '../../text/secrets.ts';
import type { Egress } from '../box.ts';
import { admitter } from './admission.ts';
import type { CertificateAuthority } from './certificates.ts';
import { formsOf, formsOfRoute } from './credentials.ts';
import { type Destination, destinationOf } from './destination.ts';
import { Downloads } from './downloads.ts';
import { type GatewayFiles, gatewayVariables, PROXY_PORT } from './environment.ts';
import { type Fetch, fetcher } from './fetch.ts';
import { type Forward, forwarder } from './forward.ts';
import { type Lookup, remembering, systemLookup } from './lookup.ts';
import { HttpProxy } from './proxy.ts';
import type { Registries } from './registries.ts';
import { Relay } from './relay.ts';
import type { Route } from './routes.ts';
import { Upstream } from './upstream.ts';
import { streamWatcher } from './verdicts.ts';

const MAX_SOCKET_PATH_BYTES = 107;
/** On each port, so that the box cannot use up this process's descriptors. */
const MAX_CONNECTIONS = 512;

interface GatewayOptions {
  policy: Policy;
  /** The launcher's variables, for its proxy and the authorities that it trusts. */
  host: Environment;
  secrets: Secrets;
  registries: Registries;
  routes: readonly Route[];
  forwards: readonly Forward[];
  /** An existing private folder. The caller removes it. */
  stateDir: string;
  log: Log;
  lookup?: Lookup;
}

/** The box's only route out. */
export interface Gateway {
  egress: Egress;
  /** For the agent's tools: one request, decided and logged like one from the box. It follows no redirect. */
  fetch: Fetch;
  /** What the box holds in place of each secret, by variable. */
  standIns: Readonly<Record<string, string>>;
  close(): Promise<void>;
}

/** What to do with a connection to each port on the box's loopback. */
type Ports = Map<number, (socket: Socket) => void>;

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { policy, secrets, registries, routes, forwards, log, lookup = systemLookup } = options;
  const upstream = new Upstream(options.host, registries.caFiles);
  for (const secret of secretsOf(routes, registries, upstream)) secrets.add(secret);
  for (const warning of registries.warnings) log.warn(warning);

  const dir = join(options.stateDir, 'gateway');
  const files = await writeFiles(dir, registries);
  let creating: Promise<CertificateAuthority> | undefined;
  const certificates = () => (creating ??= installAuthority(files));

  const listeners: ((denial: Denial) => void)[] = [];
  const onRefusal = (denial: Denial) => {
    for (const listener of listeners) listener(denial);
  };
  const downloads = new Downloads();
  const watch = streamWatcher(policy);
  const admit = admitter({ policy, upstream, registries, downloads, lookup: remembering(lookup) });
  const relay = new Relay({ policy, upstream, registries, downloads, routes, watch });
  const proxy = new HttpProxy({ policy, admit, relay, certificates, onRefusal });

  const ports: Ports = new Map();
  for (const to of loopbackRegistries(registries)) ports.set(to.port, (socket) => proxy.acceptFor(to, socket));
  for (const forward of forwards) ports.set(forward.port, forwarder(forward, { admit, watch, onRefusal, log }));
  ports.set(PROXY_PORT, (socket) => proxy.accept(socket));
  const listening = await listen(dir, ports);

  const standIns = Object.fromEntries(routes.map(({ variable, standIn }) => [variable, standIn]));
  return {
    egress: {
      forwards: listening.forwards,
      files: Object.values(files),
      env: { ...registries.env, ...standIns, ...gatewayVariables(files) },
      prepare: async () => void (await certificates()),
      onRefusal: (listener) => void listeners.push(listener),
    },
    fetch: fetcher(admit, relay, secrets),
    standIns,
    async close() {
      upstream.close();
      await Promise.allSettled([listening.close(), creating]);
    },
  };
}

function secretsOf(routes: readonly Route[], registries: Registries, upstream: Upstream): string[] {
  return [
    ...routes.flatMap(formsOfRoute),
    ...registries.credentials.flatMap(({ authorization }) => formsOf(authorization)),
    ...upstream.proxies.passwords,
  ];
}

/** The authority's two files stay empty until a program needs them. The box has them mounted by then. */
async function writeFiles(dir: string, registries: Registries): Promise<GatewayFiles> {
  const files = { ca: join(dir, 'ca.pem'), javaTrustStore: join(dir, 'ca.jks'), npmrc: join(dir, 'npmrc') };
  // After an install npm posts an audit, which the built-in rules would refuse.
  const npmrc = [...registries.npmrc, `cafile=${files.ca}`, 'audit=false', ''].join('\n');
  await mkdir(dir);
  await Promise.all([writeFile(files.ca, ''), writeFile(files.javaTrustStore, ''), writeFile(files.npmrc, npmrc)]);
  return files;
}

async function installAuthority(files: GatewayFiles): Promise<CertificateAuthority> {
  const { createAuthority } = await import('./certificates.ts');
  const authority = await createAuthority();
  await Promise.all([
    writeFile(files.ca, authority.certificate),
    writeFile(files.javaTrustStore, authority.javaTrustStore),
  ]);
  return authority;
}

/** Programs skip the proxy for these two names, so such a registry gets its own port in the box. */
function loopbackRegistries({ urls }: Registries): Destination[] {
  const all = urls.map((url) => destinationOf(new URL(url)));
  return all.filter(({ host, port }) => (host === 'localhost' || host === '127.0.0.1') && port >= 1024);
}

/** Each port has a Unix socket, so nothing else on the machine can reach the gateway and its secrets. */
async function listen(dir: string, ports: Ports): Promise<Pick<Egress, 'forwards'> & { close(): Promise<unknown> }> {
  const socketFor = (port: number) => join(dir, `${port}.sock`);
  if (Buffer.byteLength(socketFor(PROXY_PORT)) > MAX_SOCKET_PATH_BYTES) {
    throw new UserError(`The path ${dir} is too long for a Unix socket. Set TMPDIR to a shorter one.`);
  }
  const open = new Set<Socket>();
  const servers = [...ports].map(([port, accept]) =>
    createServer({ allowHalfOpen: true }, (socket) => {
      open.add(socket);
      socket.on('error', () => {}).on('close', () => open.delete(socket));
      accept(socket);
    }).listen(socketFor(port)),
  );
  for (const server of servers) server.maxConnections = MAX_CONNECTIONS;
  await Promise.all(servers.map((server) => once(server, 'listening')));
  return {
    forwards: [...ports.keys()].map((port) => ({ port, socket: socketFor(port) })),
    close() {
      for (const socket of open) socket.destroy();
      return Promise.all(servers.map((server) => once(server.close(), 'close')));
    },
  };
}
