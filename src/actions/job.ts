import { readFileSync } from 'node:fs';
import { UserError } from '../errors.ts';
import type { Job } from '../github/job.ts';

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new UserError(`${name} is not set. This program runs as a step of a GitHub Actions job.`);
  return value;
}

export function readJob(): Job {
  const serverUrl = variable('GITHUB_SERVER_URL');
  const repository = variable('GITHUB_REPOSITORY');
  const runId = variable('GITHUB_RUN_ID');
  return {
    repository,
    serverUrl,
    apiUrl: variable('GITHUB_API_URL'),
    runId,
    runAttempt: Number(process.env.GITHUB_RUN_ATTEMPT ?? 1),
    runUrl: `${serverUrl}/${repository}/actions/runs/${runId}`,
    actor: variable('GITHUB_ACTOR'),
    eventName: variable('GITHUB_EVENT_NAME'),
    event: JSON.parse(readFileSync(variable('GITHUB_EVENT_PATH'), 'utf8')),
  };
}
