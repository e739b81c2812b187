import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { isIP, type LookupFunction } from 'node:net';
import { createSecureContext, getCACertificates, type SecureContext } from 'node:tls';
import type { Environment } from '../../environment.ts';
import { messageOf } from '../../errors.ts';
import { Proxies } from '../../network/proxies.ts';
import { authorityOf, type Destination, MACHINE_HOST } from './destination.ts';

/** Socket options that dial only these addresses, whatever DNS says by now. */
export function pinnedTo(addresses: readonly string[]): { autoSelectFamily: true; lookup: LookupFunction } {
  if (addresses.length === 0) throw new Error('its name has no address');
  const pinned = addresses.map((address) => ({ address, family: isIP(address) }));
  return { autoSelectFamily: true, lookup: (_name, _options, found) => process.nextTick(found, null, pinned) };
}

/** Only an error's code is told: Node's message for a failed tunnel holds the URL of the runner's proxy. */
export function causeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : messageOf(error);
}

/** The gateway's connections to servers: kept alive, verified, and made through the runner's proxy if it has one. */
export class Upstream {
  readonly proxies: Proxies;
  readonly #caFiles: string[];
  readonly #agents = new Map<string, http.Agent>();
  #trust: SecureContext | undefined;

  constructor(host: Environment, caFiles: readonly string[]) {
    this.proxies = new Proxies(host);
    this.#caFiles = [...new Set([host.NODE_EXTRA_CA_CERTS ?? [], host.SSL_CERT_FILE ?? [], caFiles].flat())];
  }

  mayUseProxy(destination: Destination): boolean {
    return Boolean(this.#proxyFor(destination, true) ?? this.#proxyFor(destination, false));
  }

  request(
    to: Destination,
    addresses: readonly string[],
    secure: boolean,
    options: http.RequestOptions,
  ): http.ClientRequest {
    const proxy = this.#proxyFor(to, secure);

    const agent = this.#agent(secure, proxy, addresses);
    // Node makes a proxy's URL by resolving the path, so //other.example/ would lead to another host.
    const path = proxy && !secure ? `http://${authorityOf(to)}${options.path}` : options.path;
    return (secure ? https : http).request({
      ...options,
      ...to,
      path,
      agent,
      ...(!proxy && pinnedTo(addresses)),
    });
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }

  #proxyFor(destination: Destination, secure: boolean): string | undefined {
    return destination.host === MACHINE_HOST ? undefined : this.proxies.for(destination, secure);
  }

  /** Each set of addresses has its own pool, so a kept connection never leads to one that was not decided. */
  #agent(secure: boolean, proxy: string | undefined, addresses: readonly string[]): http.Agent {
    const key = `${secure} ${proxy ?? addresses.toSorted()}`;
    const options = {
      keepAlive: true,
      noDelay: true,
      ...(proxy && { proxyEnv: { HTTP_PROXY: proxy, HTTPS_PROXY: proxy } }),
    };
    const agent =
      this.#agents.get(key) ??
      (secure
        ? new https.Agent({ ...options, secureContext: this.#trusted(), rejectUnauthorized: true })
        : new http.Agent(options));
    this.#agents.set(key, agent);
    return agent;
  }

  #trusted(): SecureContext {
    this.#trust ??= createSecureContext({ ca: [...getCACertificates(), ...this.#caFiles.flatMap(readIfThere)] });
    return this.#trust;
  }
}

function readIfThere(file: string): string[] {
  try {
    return [readFileSync(file, 'utf8')];
  } catch {
    return [];
  }
}
