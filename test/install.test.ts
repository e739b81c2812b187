import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkout, cli } from './support/local-run.ts';
import { BUILT, lacks, pathWithNpm, ROOT, scratch } from './support/machine.ts';
import { readDecisions } from './support/policy.ts';

const DEMO = join(ROOT, 'examples/demo');

/** A repository with what a release holds. */
function release() {
  const repository = checkout();
  for (const path of ['package.json', 'package-lock.json', '.gitignore', '.npmrc', 'LICENSE', 'workflows']) {
    cpSync(join(ROOT, path), join(repository.dir, path), { recursive: true });
  }
  cpSync(join(BUILT, 'action-agent-runner'), join(repository.dir, 'action-agent-runner'), { recursive: true });
  repository.commit({});
  return repository.dir;
}

function npm(cwd, ...args) {
  const env = {
    PATH: process.env.PATH,
    HOME: scratch(),
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  };
  return execFileSync('npm', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

describe.skipIf(lacks('bwrap'))('installed into an empty folder', () => {
  test.each([
    ['npm pack', (source) => join(source, npm(source, 'pack'))],
    ['a git URL', (source) => `git+file://${source}`],
  ])("from %s, the CLI runs the demo's job", async (_, packageOf) => {
    const folder = scratch();
    npm(folder, 'install', '--prefix', folder, packageOf(release()));
    const program = [join(folder, 'node_modules/.bin/strands-command')];
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    expect((await cli(['--version'], { program })).stdout).toBe(`${version}\n`);
    const project = checkout();
    cpSync(join(DEMO, 'repository'), project.dir, { recursive: true });
    project.commit({});
    project.git('branch', '--move', 'main');

    const { status, stdout, stderr } = await cli(
      ['run', '--issue', join(DEMO, 'issue.md'), '--model', `script:${join(DEMO, 'model.json')}`, '/strands implement'],
      { program, cwd: project.dir, env: { PATH: pathWithNpm() } },
    );

    expect(status, stderr).toBe(0);
    expect(stderr).toMatch(
      /✖ several units.*\[policy: billing_is_private\].*Edited src\/duration.js.*✔ several units/s,
    );
    expect(stdout).toMatch(/\+ {2}const parts.*Would do: Open the pull request.*Resolves #1/s);
    expect(project.git('show', 'agent-tasks/1:src/duration.js')).toContain('matchAll');
    const decisions = readDecisions(join(project.dir, '.git/strands/records.jsonl'));
    expect(decisions.filter(({ action }) => action === 'net:connect')).toEqual([]);
  });
});
