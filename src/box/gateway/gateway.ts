import { lookup as dnsLookup } from 'node:dns/promises';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { unescape as decode } from 'node:querystring';
import type { Environment, Log } from '../../log.ts';
import { connectInput } from '../../policy/inputs.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Secrets } from '../../text/secrets.ts';
import type { Egress } from '../box.ts';
import { admitter, type Lookup } from './admission.ts';
import type { Authority } from './authority.ts';
import { formsOf, formsOfRoute, inject } from './credentials.ts';
import { authorityOf, type Destination, destinationOf } from './destination.ts';
import { Downloads } from './downloads.ts';
import { gatewayVariables, PROXY_PORT } from './environment.ts';
import { type Fetch, fetcher } from './fetch.ts';
import { carry, type Forward } from './forward.ts';
import { HttpProxy } from './proxy.ts';
import { enforce, Refusal, watcher } from './refusal.ts';
import type { Registries } from './registries.ts';
import { Relay } from './relay.ts';
import type { Route } from './routes.ts';
import { Upstream } from './upstream.ts';

export interface GatewayOptions {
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

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { policy, registries, routes, log } = options;
  const dir = join(options.stateDir, 'gateway');
  const [caFile, npmrc] = [join(dir, 'ca.pem'), join(dir, 'npmrc')];
  const upstream = new Upstream(options.host, registries.caFiles);
  maskSecrets(options, upstream);
  for (const warning of registries.warnings) log.warn(warning);

  const listeners: ((denial: string) => void)[] = [];
  const onRefusal = (denial: string) => {
    for (const listener of listeners) listener(denial);
  };
  const downloads = new Downloads();
  const watch = watcher(policy);
  const admit = admitter({
    policy,
    downloads,
    lookup: options.lookup ?? (async (name) => (await dnsLookup(name, { all: true })).map(({ address }) => address)),
    registryUrls: registries.urls,
    mayUseProxy: (destination) => upstream.mayUseProxy(destination),
  });
  const relay = new Relay({
    policy,
    upstream,
    downloads,
    watch,
    pythonIndexes: registries.pythonIndexes,
    inject: (request) => inject(routes, registries.credentials, request),
  });

  let authority: Promise<Authority> | undefined;
  const trust = () => {
    authority ??= import('./authority.ts').then(async ({ createAuthority }) => {
      const created = await createAuthority();
      await writeFile(caFile, created.certificate);
      return created;
    });
    return authority;
  };
  const proxy = new HttpProxy({
    relay,
    onRefusal,
    admit: (destination) => admit(destination, { origin: 'shell' }),
    contextFor: async (host) => (await trust()).contextFor(host),
    refuseAuthority({ host, port }, named) {
      const denial = `request authority rejected: the connection is to '${host}', and the request names '${named}'.`;
      return enforce(
        policy,
        { action: 'net:connect', input: connectInput(host, port), origin: 'shell' },
        'authority',
        denial,
      );
    },
  });

  const doors = new Map<number, (socket: Socket) => void>();
  for (const to of loopbackRegistries(registries)) doors.set(to.port, (socket) => proxy.acceptFor(to, socket));
  for (const forward of options.forwards) {
    doors.set(forward.port, (socket) =>
      carry(socket, forward.to, admit, watch).catch((error) => {
        socket.destroy();
        if (error instanceof Refusal) onRefusal(error.message);
        else log.warn(`[forward.${forward.name}] could not reach ${authorityOf(forward.to)}: ${error.code ?? error}.`);
      }),
    );
  }
  doors.set(PROXY_PORT, (socket) => proxy.accept(socket));

  await mkdir(dir);
  // After an install npm posts an audit, which the built-in rules would refuse.
  await Promise.all([
    writeFile(caFile, ''),
    writeFile(npmrc, [...registries.npmrc, `cafile=${caFile}`, 'audit=false', ''].join('\n')),
  ]);
  const sockets = new Set<Socket>();
  const socketAt = (port: number) => join(dir, `${port}.sock`);
  const servers = await Promise.all([...doors].map(([port, accept]) => listen(socketAt(port), sockets, accept)));

  const standIns = Object.fromEntries(routes.map(({ variable, standIn }) => [variable, standIn]));
  return {
    egress: {
      forwards: [...doors.keys()].map((port) => ({ port, socket: socketAt(port) })),
      files: [caFile, npmrc],
      env: { ...registries.env, NPM_CONFIG_USERCONFIG: npmrc, ...standIns, ...gatewayVariables(PROXY_PORT, caFile) },
      prepare: async () => void (await trust()),
      onRefusal: (listener) => void listeners.push(listener),
    },
    fetch: fetcher(admit, relay, options.secrets),
    standIns,
    async close() {
      for (const socket of sockets) socket.destroy();
      upstream.close();
      await Promise.allSettled([authority, ...servers.map((server) => once(server.close(), 'close'))]);
    },
  };
}

function maskSecrets({ secrets, routes, registries }: GatewayOptions, upstream: Upstream): void {
  const forms = [
    ...routes.flatMap(formsOfRoute),
    ...registries.credentials.flatMap(({ authorization }) => formsOf(authorization)),
    ...upstream.proxies.map((url) => new URL(url).password).flatMap((password) => [password, decode(password)]),
  ];
  for (const form of forms) secrets.add(form);
}

/** Programs skip the proxy for these two names, so such a registry gets its own port in the box. */
function loopbackRegistries({ urls }: Registries): Destination[] {
  const all = urls.map((url) => destinationOf(new URL(url)));
  return all.filter(({ host, port }) => (host === 'localhost' || host === '127.0.0.1') && port >= 1024);
}

async function listen(path: string, sockets: Set<Socket>, accept: (socket: Socket) => void): Promise<Server> {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    accept(socket);
  });
  await once(server.listen(path), 'listening');
  return server;
}
