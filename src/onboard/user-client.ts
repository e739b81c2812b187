import type { Environment } from '../environment.ts';
import { createClient, type GitHubClient } from '../github/client.ts';
import type { Log } from '../log.ts';

const PATIENCE_MS = 10_000;

export function tokenOfUser(host: Environment): string {
  return host.GH_TOKEN || host.GITHUB_TOKEN || '';
}

export function apiUrlOf(host: Environment): string {
  return host.GITHUB_API_URL || 'https://api.github.com';
}

/** A client for look-ups that the user can do without: it retries nothing, and sits out no rate limit. */
export function clientOfUser(host: Environment, log: Log): GitHubClient {
  const client = createClient({
    token: tokenOfUser(host),
    apiUrl: apiUrlOf(host),
    log: { info() {}, warn: log.warn },
    secrets: null,
    sleep: () =>
      Promise.reject(Object.assign(new Error('it is out of reach, failing, or over its rate limit'), { status: 503 })),
  });
  client.hook.before('request', (options) => {
    options.request = { ...options.request, signal: AbortSignal.timeout(PATIENCE_MS) };
  });
  return client;
}
