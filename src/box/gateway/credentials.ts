import type { IncomingHttpHeaders } from 'node:http';
import { authorityOf, type Destination, destinationOf } from './destination.ts';
import { basic, type RegistryCredential } from './npmrc.ts';
import { isUnder, matches, type Route } from './routes.ts';

/** The parts of a request that say which secret it gets, and that can carry one. */
interface Addressed {
  destination: Destination;
  secure: boolean;
  method: string;
  path: string;
  /** Empty, or with its `?`. */
  query: string;
  headers: IncomingHttpHeaders;
}

type Injection =
  | { kind: 'none' }
  | { kind: 'refused'; denial: string }
  /** `forms` are the spellings of the secret to scrub from the reply. */
  | { kind: 'added'; headers: IncomingHttpHeaders; query: string; forms: string[] };

export function injectRoute(route: Route, request: Addressed): Injection {
  const { name, placement, secret, variable } = route;
  const where = authorityOf(request.destination);
  if (!request.secure) {
    return { kind: 'refused', denial: `credential not permitted on a plaintext request to '${where}': use https://.` };
  }
  if (!route.always && !carriesStandIn(route, request)) {
    const denial = `blocked by egress control: a request to '${where}' must carry the value of ${variable} [${name}].`;
    return { kind: 'refused', denial };
  }
  const added = { kind: 'added', headers: request.headers, query: request.query, forms: formsOfRoute(route) } as const;
  if (placement.kind === 'query_param') {
    const others = request.query
      .slice(1)
      .split('&')
      .filter((pair) => pair && !new URLSearchParams(pair).has(placement.param));
    return { ...added, query: `?${[...others, new URLSearchParams({ [placement.param]: secret })].join('&')}` };
  }
  const header =
    placement.kind === 'header' ? { [placement.header]: placement.prefix + secret } : { authorization: basic(secret) };
  return { ...added, headers: { ...request.headers, ...header } };
}

/** Adds the secret of the route, or else of the registry, that the request is for. */
export function inject(
  routes: readonly Route[],
  registries: readonly RegistryCredential[],
  request: Addressed,
): Injection {
  const route = routes.find(({ destinations }) =>
    destinations.some((to) => matches(to, request.destination, request.path)),
  );
  if (route) return injectRoute(route, request);

  // The runner's token may be able to publish. The box only ever reads with it.
  if (request.method !== 'GET' && request.method !== 'HEAD') return { kind: 'none' };
  const [nearest] = registries
    .filter(({ url }) => isFor(new URL(url), request))
    .sort((a, b) => b.url.length - a.url.length);
  if (!nearest) return { kind: 'none' };
  const { authorization } = nearest;
  return {
    kind: 'added',
    headers: { ...request.headers, authorization },
    query: request.query,
    forms: formsOf(authorization),
  };
}

function isFor(url: URL, { destination, secure, path }: Addressed): boolean {
  const sameServer =
    authorityOf(destinationOf(url)) === authorityOf(destination) && secure === (url.protocol === 'https:');
  return sameServer && isUnder(path, url.pathname);
}

function carriesStandIn({ placement, standIn }: Route, { headers, query }: Addressed): boolean {
  if (placement.kind === 'query_param') return new URLSearchParams(query).get(placement.param) === standIn;
  if (placement.kind === 'header') return String(headers[placement.header]).includes(standIn);
  return passwordIn(headers.authorization ?? '') === standIn;
}

export function formsOfRoute({ placement, secret }: Route): string[] {
  if (placement.kind === 'basic_auth') return [secret, ...formsOf(basic(secret))];
  return [...new Set([secret, encodeURIComponent(secret), String(new URLSearchParams({ '': secret })).slice(1)])];
}

/** The token in an `Authorization` header, and the password that it encodes. */
export function formsOf(authorization: string): string[] {
  // Scrubbing a short word would damage the downloads that happen to contain it.
  return [authorization.replace(/^\w+ /, ''), passwordIn(authorization)].filter((form) => form.length >= 12);
}

function passwordIn(authorization: string): string {
  const [, encoded = ''] = /^basic +(.*)$/i.exec(authorization) ?? [];
  return Buffer.from(encoded, 'base64')
    .toString()
    .replace(/^[^:]*:/, '');
}
