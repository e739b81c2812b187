import http from 'node:http';
import https from 'node:https';
import type { Dispatcher } from 'undici';
import type { Environment } from '../environment.ts';
import { trustExtraAuthorities } from './authorities.ts';
import { explainConnection } from './failures.ts';
import { Proxies } from './proxies.ts';

/** How the trusted process reaches GitHub, AWS, the models and tracing. */

let proxies = new Proxies({});
let dispatcher: Dispatcher | undefined;

/**
 * An entry point calls this first. It gives the variables to set for git and for GitHub's toolkit, which find the
 * proxy themselves but accept fewer spellings, and the passwords to keep out of every text.
 */
export function useNetworkOf(host: Environment): { variables: Environment; passwords: string[] } {
  proxies = new Proxies(host);
  const variables = {
    ...(proxies.http && { http_proxy: proxies.http, HTTP_PROXY: proxies.http }),
    ...(proxies.https && { https_proxy: proxies.https, HTTPS_PROXY: proxies.https }),
    ...trustExtraAuthorities(host),
  };
  return { variables, passwords: proxies.passwords };
}

export function proxyFor({ protocol, hostname, port }: URL): string | undefined {
  const secure = protocol === 'https:';
  return proxies.for({ host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (secure ? 443 : 80)) }, secure);
}

/** An agent for a client that is built on `node:http`. */
export function agentFor(url: URL): http.Agent {
  const proxy = proxyFor(url);
  const options = { keepAlive: true, ...(proxy && { proxyEnv: { HTTP_PROXY: proxy, HTTPS_PROXY: proxy } }) };
  return url.protocol === 'https:' ? new https.Agent(options) : new http.Agent(options);
}

export async function fetchOutside(address: string | URL, init: RequestInit): Promise<Response> {
  const url = new URL(address);
  const proxy = proxyFor(url);
  try {
    return await (proxies.http || proxies.https ? fetchRouted(url, init) : fetch(url, init));
  } catch (error) {
    throw explainConnection(error, url, proxy);
  }
}

/** The route is chosen for each origin, since a redirect may lead from one side of `NO_PROXY` to the other. */
async function fetchRouted(url: URL, init: RequestInit): Promise<Response> {
  const { Agent, Pool, ProxyAgent, fetch } = (await import('undici')).default;
  dispatcher ??= new Agent({
    factory(origin) {
      const proxy = proxyFor(new URL(origin));
      return proxy ? new ProxyAgent(proxy) : new Pool(origin);
    },
  });
  const { body, status, statusText, headers } = await fetch(url, { ...(init as object), dispatcher });
  // The SDKs test for Node's own classes.
  return new Response(body as ReadableStream | null, { status, statusText, headers: [...headers] });
}
