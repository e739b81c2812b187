import { found } from '../http.ts';
import { resolveCommit } from './commits.ts';

function checkRun(repo, { id, commit, name, conclusion, app, at, title, summary, text }) {
  const url = `${repo.url}/actions/runs/1/job/${id}`;
  return {
    id,
    name,
    head_sha: commit,
    status: conclusion ? 'completed' : 'in_progress',
    conclusion,
    started_at: at,
    completed_at: conclusion ? at : null,
    app: { slug: app },
    html_url: url,
    details_url: url,
    output: { title, summary, text },
  };
}

/** A job of GitHub Actions has the id of its check run. */
function jobWithId(repo, id) {
  const check = repo.checks.find((candidate) => candidate.id === Number(id));
  return found(check?.app === 'github-actions' ? check : null);
}

/** The storage host that a job's log redirects to. */
export function logService({ github, url }) {
  const [, name, id] = /^\/_logs\/(.+)\/(\d+)$/.exec(url.pathname) ?? [];
  if (!name) return null;
  const serve = () => {
    const { log } = jobWithId(github.repositories.get(name.toLowerCase()), id);
    const stamped = log.replace(/^(?=.)/gm, '2020-01-01T00:00:00.0000000Z ');
    return { status: 200, headers: { 'content-type': 'text/plain' }, body: `\uFEFF${stamped}` };
  };
  return { service: 'logs', route: 'GET log', serve };
}

export const CHECKS = {
  'GET /repos/{owner}/{repo}/commits/{ref}/check-runs': {
    scope: 'checks:read',
    serve({ repo, params, page }) {
      const sha = resolveCommit(repo, params.ref);
      // A later run of a check replaces an earlier one.
      const checks = [
        ...new Map(repo.checks.filter(({ commit }) => commit === sha).map((check) => [check.name, check])).values(),
      ];
      return { total_count: checks.length, check_runs: page(checks).map((check) => checkRun(repo, check)) };
    },
  },
  'GET /repos/{owner}/{repo}/commits/{ref}/statuses': {
    scope: 'statuses:read',
    serve({ repo, params, page }) {
      const sha = resolveCommit(repo, params.ref);
      return page(repo.statuses.filter(({ commit }) => commit === sha).reverse());
    },
  },
  'GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs': {
    scope: 'actions:read',
    status: 302,
    serve({ github, repo, params }) {
      const location = `${github.apiUrl}/_logs/${repo.name}/${jobWithId(repo, params.job_id).id}`;
      return { raw: { status: 302, headers: { location }, body: '' } };
    },
  },
};
