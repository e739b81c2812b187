/**
 * How long each action takes on a small run, against the floor: a minimal action, bundled in the same way, that makes
 * one GitHub request. Each round plays a one-line fix through the shipped workflow's four bundles against the
 * stand-ins, which add no delay, though their own work is counted. A time runs from the spawn to the exit; the runner's
 * ends when the model gets its first request, and so includes its checkout and the box. Finalize's leaves out the time
 * in which git ran, which a wrapper on PATH records. The tarball is the tracked files and the built actions, gzipped.
 */
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { EDIT, fixTurns, ISSUE, PROJECT } from '../test/e2e/project.ts';
import { commentEvent } from '../test/support/actions/events.ts';
import { Run } from '../test/support/actions/run.ts';
import { startGitHub } from '../test/support/github/server.ts';
import { BUILT, findTool, ROOT, writeFiles } from '../test/support/machine.ts';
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

using folder = mkdtempDisposableSync(join(tmpdir(), 'strands-bench-'));
const gitTimes = join(folder.path, 'git-times');
writeFiles(folder.path, {
  'action.yml': `inputs: { token: { default: "\${{ github.token }}" } }\nruns: { main: index.mjs }`,
  git: `#!/bin/bash\nfrom=$EPOCHREALTIME\n'${findTool('git')}' "$@"\nstatus=$?\necho "$from $EPOCHREALTIME" >> '${gitTimes}'\nexit $status\n`,
});
chmodSync(join(folder.path, 'git'), 0o755);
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

/** Milliseconds in which at least one git was running. */
function timeInGit() {
  const spans = readFileSync(gitTimes, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map(Number));
  let [total, reached] = [0, 0];
  for (const [from, to] of spans.sort(([a], [b]) => a - b)) {
    total += Math.max(to - Math.max(from, reached), 0);
    reached = Math.max(reached, to);
  }
  return total * 1000;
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
    writeFileSync(gitTimes, '');
    const start = performance.now();
    const env = { PATH: `${folder.path}:${process.env.PATH}` };
    await green(run.action('action-finalize', { inputs: { task_digest: digest }, env }));
    if (run.repo.pulls.length !== 1) throw new Error('Finalize opened no pull request.');
    return performance.now() - start - timeInGit();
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
