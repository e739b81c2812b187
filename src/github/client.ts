import { retry } from '@octokit/plugin-retry';
import { throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import type { Log } from '../log.ts';

export type GitHubClient = Octokit;

export interface ClientOptions {
  token: string;
  apiUrl: string;
  log: Log;
}

const MAX_WAITS = 3;

export function createClient({ token, apiUrl, log }: ClientOptions): GitHubClient {
  const wait = (seconds: number, _request: unknown, _client: unknown, waits: number) => {
    log.info(`GitHub asks for a wait of ${seconds} s.`);
    return waits < MAX_WAITS;
  };
  return new (Octokit.plugin(retry, throttling))({
    auth: token,
    baseUrl: apiUrl,
    userAgent: 'strands-command',
    throttle: { onRateLimit: wait, onSecondaryRateLimit: wait },
    log: { debug() {}, info() {}, warn: log.warn, error() {} },
  });
}

/** `owner/name` as Octokit's two parameters. */
export function repoParams(repository: string): { owner: string; repo: string } {
  const [owner = '', repo = ''] = repository.split('/');
  return { owner, repo };
}

/** The HTTP status of a failed request; undefined for any other error. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof Error && 'status' in error && typeof error.status === 'number' ? error.status : undefined;
}
