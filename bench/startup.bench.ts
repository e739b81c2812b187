/**
 * How long each action takes on a small run, against the floor: a minimal action, bundled in the same way, that makes
 * one GitHub request. Each round plays a one-line fix through the shipped workflow's four bundles against the
 * stand-ins, which add no delay, though their own work is counted. A time runs from the spawn to the exit; the runner's
 * ends when the model gets its first request, and so includes its checkout and the box. Finalize's leaves out the time
 * in which a git process, its only kind of child, was alive. The tarball is the tracked files and the built actions,
 * gzipped.
 */
import { execFileSync } from 'node:child_process';
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { EDIT, fixTurns, ISSUE, PROJECT } from '../test/e2e/project.ts';
import { commentEvent } from '../test/support/actions/events.ts';
import { Run } from '../test/support/actions/run.ts';
import { startGitHub } from '../test/support/github/server.ts';
import { BUILT, ROOT, writeFiles } from '../test/support/machine.ts';
import { startBedrock } from '../test/support/models/bedrock.ts';
import { ROLE_ARN, startMoto } from '../test/support/moto.ts';
import { interleaved, row } from './measure.ts';

const ROUNDS = 7;

const FLOOR = `
  import * as core from '@actions/core';
  import { Octokit } from '@octokit/rest';
  const [owner, repo] = process.env.GITHUB_REPOSITORY.split('/');
  const client = new Octokit({ auth: core.getInput('token'), baseUrl: process.env.GITHUB_API_URL });
  core.info((await client.rest.repos.get({ owner, repo })).data.full_name);`;

const TIME_GIT = `
  import { subscribe } from 'node:diagnostics_channel';
  import { writeFileSync } from 'node:fs';
  let [running, since, total] = [0, 0, 0];
  subscribe('child_process', ({ process: child }) => {
    if (running++ === 0) since = performance.now();
    child.on('exit', () => --running === 0 && (total += performance.now() - since));
  });
  process.on('exit', () => writeFileSync(new URL('git-time', import.meta.url), String(total)));`;

using folder = mkdtempDisposableSync(join(tmpdir(), 'strands-bench-'));
writeFiles(folder.path, {
  'action.yml': `inputs: { token: { default: "\${{ github.token }}" } }\nruns: { main: index.mjs }`,
  'time-git.mjs': TIME_GIT,
});
await build({
  stdin: { contents: FLOOR, resolveDir: ROOT },
  outfile: join(folder.path, 'index.mjs'),
  bundle: true,
  minify: true,
  format: 'esm',
  platform: 'node',
  target: 'node24',
  mainFields: ['module', 'main'],
  banner: { js: "import{createRequire as r}from'node:module';const require=r(import.meta.url);" },
});

const [github, model, moto] = await Promise.all([startGitHub(), startBedrock(), startMoto()]);
await moto.bucket('sessions');
const secret = await moto.secret('settings', { AGENT_SESSIONS_BUCKET: 'sessions' });

async function green(step) {
  const result = await step;
  if (result.status !== 0) throw new Error(result.log);
  return result;
}

async function untilFirstRequest(run, { inputs = {}, env }) {
  let asked = 0;
  const first = () => {
    asked = performance.now();
    return EDIT;
  };
  model.script([first, ...fixTurns().slice(2)]);
  const start = performance.now();
  await green(run.action('action-agent-runner', { inputs, env: { ...model.env, ...env } }));
  return asked - start;
}

let run = null;
let digest = '';
const times = await interleaved(ROUNDS, {
  scene() {
    const repo = github.createRepository({ name: `acme/widgets-${github.nextId()}`, files: PROJECT });
    run = new Run(repo, commentEvent(repo.openIssue(ISSUE).comment('/strands implement')));
  },
  floor: () => green(run.job().action(folder.path)),
  auth: () =>
    green(run.action('action-auth', { inputs: { username: 'ada', 'allowed-roles': 'admin', 'issue-id': 1 } })),
  async parser() {
    digest = (await green(run.action('action-input-parser'))).outputs.task_digest;
  },
  withKey: () => untilFirstRequest(run, { env: { AWS_BEARER_TOKEN_BEDROCK: 'key-for-tests' } }),
  withRole: () =>
    untilFirstRequest(run, {
      inputs: { aws_role_arn: ROLE_ARN, aws_secrets_manager_secret_id: secret },
      env: moto.env,
    }),
  async finalize() {
    const start = performance.now();
    const env = { NODE_OPTIONS: `--import ${join(folder.path, 'time-git.mjs')}` };
    await green(run.action('action-finalize', { inputs: { task_digest: digest }, env }));
    if (run.repo.pulls.length !== 1) throw new Error('Finalize opened no pull request.');
    return performance.now() - start - Number(readFileSync(join(folder.path, 'git-time'), 'utf8'));
  },
});
await Promise.all([github.close(), model.close(), moto.close()]);

for (const [name, time, atMost] of [
  ['Auth', times.auth, 1.5],
  ['The parser', times.parser, 6],
  ['Finalize, less git', times.finalize, 6],
  ["The runner's first model request, with a key", times.withKey, 12],
  ["The runner's first model request, with a role, a secret and a bucket", times.withRole, 12],
]) {
  row(`${name}, to a minimal action`, time / times.floor, {
    atMost,
    detail: `${Math.round(time)} ms; ${Math.round(times.floor)} ms`,
  });
}

const actions = ['action-auth', 'action-input-parser', 'action-agent-runner', 'action-finalize'];
const input = execFileSync('git', ['ls-files', '-z', '--', '.', ':!action-*/dist/*'], { cwd: ROOT });
const built = ['-C', BUILT, ...actions.map((action) => `${action}/dist`)];
const tarball = execFileSync('tar', ['-cz', '--null', '-T', '-', ...built], { cwd: ROOT, input, maxBuffer: 2 ** 30 });
row('The tarball that a job downloads', tarball.length / 1e6, { atMost: 10, unit: ' MB' });
