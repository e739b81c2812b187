import { isIP } from 'node:net';
import { unescape as decode } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import type { Environment } from '../environment.ts';
import { UserError } from '../errors.ts';

interface Server {
  /** In lower case, with no brackets. */
  host: string;
  port: number;
}

/** `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. Each library reads them its own way, so our clients all ask here. */
export class Proxies {
  readonly http: string | undefined;
  readonly https: string | undefined;
  readonly #unproxied: string[];

  constructor(host: Environment) {
    this.http = proxyUrl(host, 'HTTP_PROXY');
    this.https = proxyUrl(host, 'HTTPS_PROXY');
    this.#unproxied = (host.no_proxy || host.NO_PROXY || '')
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean);
  }

  /** As they are written, and as they are sent. */
  get passwords(): string[] {
    const written = [this.http, this.https].flatMap((url) => (url && new URL(url).password) || []);
    return written.flatMap((password) => [password, decode(password)]);
  }

  for(server: Server, secure: boolean): string | undefined {
    if (isLoopback(server.host) || this.#unproxied.some((entry) => covers(entry, server))) return undefined;
    return secure ? this.https : this.http;
  }
}

function proxyUrl(host: Environment, upperCase: string): string | undefined {
  const name = host[upperCase.toLowerCase()] ? upperCase.toLowerCase() : upperCase;
  const value = host[name]?.trim();
  if (!value) return undefined;
  const url = URL.parse(value.includes('://') ? value : `http://${value}`);
  // After a `/` or a `#` in a password, the user's name would pass for the host.
  if (!url || !/^https?:$/.test(url.protocol) || (url.pathname + url.search + url.hash).includes('@')) {
    throw new UserError(
      `${name} is not the URL of an HTTP proxy. Write it as http://HOST:PORT, with any login percent-encoded, or unset it.`,
    );
  }
  // On a bare `%` one client throws, and another goes round the proxy.
  for (const part of ['username', 'password'] as const) url[part] = encodeURIComponent(decode(url[part]));
  return url.href;
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (ipaddr.isValid(host) && ipaddr.process(host).range() === 'loopback');
}

/** One entry of `NO_PROXY`: `*`, an address range, or a domain with its subdomains and an optional port. */
function covers(entry: string, { host, port }: Server): boolean {
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return isIP(host) > 0 && ipaddr.parse(host).kind() === range[0].kind() && ipaddr.parse(host).match(range);
  }
  const domain = entry.replace(/^\*?\./, '');
  return entry === '*' || [`.${host}`, `.${host}:${port}`].some((name) => name.endsWith(`.${domain}`));
}
