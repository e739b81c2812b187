import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUILT, COMPILE_CACHE, runPath, scratch, writeFiles } from './machine.ts';
import { NODE_FLAGS } from './node-flags.ts';

export const CLI = join(BUILT, 'action-agent-runner/dist/cli.js');

const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null' };

/** A user's checkout, on the branch `trunk`, with these files committed. */
export function checkout(files = { 'README.md': 'Hello\n' }) {
  const dir = scratch();
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.invalid', ...args], {
      cwd: dir,
      env: GIT_ENV,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  const commit = (changed, message = 'Change files') => {
    writeFiles(dir, changed);
    git('add', '--all');
    git('commit', '--quiet', '--message', message);
  };
  git('init', '--quiet', '--initial-branch=trunk');
  commit(files, 'Start');
  return {
    dir,
    git,
    commit,
    lines: (...args) =>
      git(...args)
        .split('\n')
        .filter(Boolean),
  };
}

/** Runs the CLI. The promise has `child`, and resolves to `{ status, stdout, stderr }`. */
export function cli(args, { env = {}, cwd = undefined, program = [process.execPath, ...NODE_FLAGS, CLI] } = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const options = {
    cwd,
    env: { PATH: runPath(), HOME: scratch(), AWS_EC2_METADATA_DISABLED: 'true', ...COMPILE_CACHE, ...env },
    maxBuffer: 2 ** 28,
  };
  const child = execFile(program[0], [...program.slice(1), ...args], options, (error, stdout, stderr) =>
    resolve({ status: error?.code ?? error?.signal ?? 0, stdout, stderr }),
  );
  return Object.assign(promise, { child });
}

export const tool = (name, input) => ({ name, input });
export const shell = (command, rest = {}) => tool('shell', { command, ...rest });
export const edit = (input) => tool('str_replace_based_edit_tool', input);

/** The arguments of `run` for a model that makes these calls, one a turn, and then says "Done." */
export function runArguments(repository, calls, { comment = '/strands implement', flags = [] } = {}) {
  const folder = scratch({ 'issue.md': '# Make a change\n\nPlease.\n' });
  writeFileSync(
    join(folder, 'model.json'),
    JSON.stringify([...calls.map((call) => ({ tools: [call] })), { text: 'Done.' }]),
  );
  const model = `script:${join(folder, 'model.json')}`;
  return ['run', '--repo', repository.dir, '--issue', join(folder, 'issue.md'), '--model', model, ...flags, comment];
}

/** Runs with `--json`, and gives its fields, the exit `status`, and each call's output in `outputs`. */
export async function runScript(repository, calls, { flags = [], ...options } = {}) {
  const { status, stdout, stderr } = await cli(
    runArguments(repository, calls, { ...options, flags: [...flags, '--json'] }),
    options,
  );
  const result = JSON.parse(stdout);
  return { ...result, status, stderr, outputs: result.tool_calls.map(({ output }) => output) };
}

/** A repository policy that hides the paths that match this pattern. */
export function hiding(pattern) {
  return {
    '.github/strands/policy.cedar': `@id("private") @description("Not for agents.")
forbid (principal, action == Box::Action::"fs:read", resource)
when { context.input has repo_path && context.input.repo_path like "${pattern}" };`,
  };
}
