import { randomUUID } from 'node:crypto';
import { json } from '../github/http.ts';

export const OIDC_PATH = '/_oidc/token';

const LIFETIME_SECONDS = 300;

/** A token that nothing here verifies: its last part is random, and no signature. */
export function jwt(claims) {
  const parts = [{ alg: 'RS256', typ: 'JWT' }, claims, randomUUID()];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

/** Where a job with `id-token: write` gets its identity. Each job keeps those that it was given in `idTokens`. */
export function oidcService({ github, request, headers }) {
  if (request.path !== OIDC_PATH) return null;
  const serve = () => {
    const job = [...github.runs.values()].map((run) => run.jobWithRuntimeToken(headers.authorization)).find(Boolean);
    if (job?.permissions['id-token'] !== 'write')
      return json(401, { message: 'This job may not request an ID token.' });
    const { repo, id, event } = job.run;
    const iat = Math.floor(Date.now() / 1000);
    const value = jwt({
      iss: 'https://token.actions.githubusercontent.com',
      aud: request.query.audience ?? `${github.serverUrl}/${repo.owner}`,
      sub: `repo:${repo.name}:ref:refs/heads/${repo.defaultBranch}`,
      repository: repo.name,
      run_id: id,
      actor: event.actor,
      iat,
      exp: iat + LIFETIME_SECONDS,
    });
    job.idTokens.push(value);
    return json(200, { value });
  };
  return { service: 'oidc', route: 'GET token', serve };
}
