import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkout, cli, runArguments, runScript, shell, tool } from '../support/local-run.ts';
import { lacks, scratch, writeFiles } from '../support/machine.ts';
import { gitHubScene } from '../support/scene.ts';

const pullRequest = tool('create_pull_request', {
  title: 'Add a',
  head: 'agent-tasks/1',
  base: 'trunk',
  body: 'Resolves #1',
});

describe.skipIf(lacks('bwrap'))('strands-command run', () => {
  test('lands commits on the work branch, previews writes, and never touches the working tree', async () => {
    const repository = checkout();
    writeFiles(repository.dir, { 'README.md': 'Half edited\n', 'draft.txt': 'Mine\n' });
    const before = repository.git('status', '--short', '--branch');

    const run = await runScript(
      repository,
      [shell('cat README.md; ls; echo a > a'), tool('nonsense', {}), shell(7), pullRequest],
      {
        comment: '/strands implement Keep it\r\nshort',
      },
    );

    expect(run).toMatchObject({
      status: 0,
      agent: 'implementer',
      outcome: 'completed',
      message: 'Done.',
      branch: 'agent-tasks/1',
      prompt: expect.stringMatching(/Make a change.*Keep it\nshort/s),
      tool_calls: [
        { name: 'shell', status: 'success', output: 'Hello\nREADME.md' },
        { name: 'nonsense', status: 'error' },
        { name: 'shell', input: { command: 7 }, status: 'error' },
        { name: 'create_pull_request', status: 'success' },
      ],
      writes: [{ function: 'create_pull_request', kwargs: { title: 'Add a', base: 'trunk' }, status: 'previewed' }],
    });
    expect(repository.git('show', 'agent-tasks/1:a')).toBe('a\n');
    expect(repository.git('status', '--short', '--branch')).toBe(before);
    expect((await cli(['audit', run.records])).stdout).toContain('create_pull_request');
  });

  test('shows each call, the diff and the pull request, in colour only where it is wanted', async () => {
    const calls = [shell("printf '\\033[2Jwiped\\a\\n'; echo fixed > a"), pullRequest];
    const plain = await cli(runArguments(checkout(), calls));
    const coloured = await cli(runArguments(checkout(), calls), { env: { FORCE_COLOR: '1' } });

    expect(plain.stderr).toMatch(/> shell printf.*\n {2}wiped\n.*turns, .* tokens, .* s\]/s);
    expect(plain.stdout).toMatch(/Committed to agent-tasks\/1.*\+fixed.*Would do: .*Add a.*Resolves #1.*Done\./s);
    expect(plain.stdout + plain.stderr).not.toContain('\u001b');
    expect(coloured.stdout).toContain('\u001b[32m  +fixed');
    expect(coloured.stderr).not.toContain('\u001b[2J');
  });

  test('stops at --max-turns with status 1, and still delivers the work so far', async () => {
    const run = await runScript(checkout(), [shell('echo a > a'), shell('true'), shell('true')], {
      flags: ['--max-turns', '2'],
    });

    expect(run).toMatchObject({ status: 1, outcome: 'limit_reached', branch: 'agent-tasks/1' });
    expect(run.tool_calls).toHaveLength(2);
  });

  test('delivers the work so far on Ctrl-C', async () => {
    const repository = checkout();
    const running = cli(runArguments(repository, [shell('echo a > a'), shell('sleep 600')], { flags: ['--json'] }));
    for (let seen = ''; !seen.includes('> shell sleep'); ) seen += await once(running.child.stderr, 'data');
    running.child.kill('SIGINT');
    const { status, stdout } = await running;

    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      outcome: 'failed',
      message: expect.stringMatching(/cancel/),
      branch: 'agent-tasks/1',
    });
  });

  test('resumes a conversation with --session, and only then', async () => {
    const repository = checkout();
    const flags = ['--session', 'mine'];
    const read = [tool('notebook', { mode: 'read' })];
    await runScript(repository, [tool('notebook', { mode: 'create', new_str: 'Remember this' })], { flags });

    expect((await runScript(repository, read, { flags })).outputs[0]).toContain('Remember this');
    expect((await runScript(repository, read)).outputs[0]).not.toContain('Remember this');
  });

  test('tells the agent and the Report of a set-up command that fails, and goes on', async () => {
    const repository = checkout({ '.github/strands/box.toml': 'setup = ["exit 4", "touch later"]' });
    const run = await runScript(repository, [shell('ls -A')]);

    expect(run).toMatchObject({
      status: 0,
      outputs: ['.git\n.github'],
      notices: [expect.stringContaining('"exit 4" ended with status 4')],
    });
  });

  test("reads a real pull request with the user's token, and sends no write", async () => {
    const { github, repo } = await gitHubScene({ files: { 'README.md': 'Hello\n' } });
    const repository = checkout();
    const { defaultBranch } = repo;
    repository.git('fetch', '--quiet', repo.dir, `${defaultBranch}:${defaultBranch}`);
    repository.git('switch', '--quiet', defaultBranch);
    repository.git('remote', 'add', 'origin', repo.url);
    const head = repo.commit({ branch: 'topic', from: defaultBranch, files: { 'b.txt': 'b\n' } });
    const pull = repo.openPull({ head: 'topic', title: 'Add b' });
    pull.comment('Please add c too');
    const reply = tool('add_issue_comment', { issue_number: pull.number, comment_text: 'Added.' });

    const run = await runScript(repository, [shell('cat b.txt && echo c > c.txt'), reply], {
      flags: ['--issue', String(pull.number)],
      env: { GH_TOKEN: github.userToken('ada'), GITHUB_API_URL: github.apiUrl, GITHUB_SERVER_URL: github.serverUrl },
    });

    expect(run).toMatchObject({
      status: 0,
      branch: 'topic',
      prompt: expect.stringContaining('Please add c too'),
      writes: [{ status: 'previewed' }],
    });
    expect(repository.git('show', 'topic:c.txt')).toBe('c\n');
    expect([repo.head('topic'), pull.comments.length]).toEqual([head, 1]);
  });
});

test.each([
  ['/strands help', /implement.*refine/s],
  ['/strands review', /pull request/],
  ['/strands approve', /approve/],
  ['looks good to me', /not a command/],
])('%s runs no agent, says why, and exits 0', async (comment, message) => {
  const run = await runScript(checkout(), [shell('true')], { comment });

  expect(run).toMatchObject({ status: 0, agent: null, outcome: 'not_run', branch: null, tool_calls: [], writes: [] });
  expect(run.message).toMatch(message);
});

test.each([
  ['a folder that is no repository', {}, () => ['--repo', scratch()], /is not a git checkout/],
  ['a missing issue file', {}, () => ['--issue', 'gone.md'], /gone\.md cannot be read/],
  ['an issue number with no token', {}, () => ['--issue', '12'], /GH_TOKEN/],
  ['a broken script', {}, () => ['--model', `script:${join(scratch({ 's.json': '[{' }), 's.json')}`], /s\.json/],
  ['a wrong limit', {}, () => ['--max-turns', 'many'], /--max-turns must be a whole number/],
  ['an unknown flag', {}, () => ['--fast'], /unknown option '--fast'/],
  ['a broken policy', { '.github/strands/policy.cedar': '\npermit (' }, () => [], /policy\.cedar:2/],
  ['a broken box.toml', { '.github/strands/box.toml': '\nsetpu = []' }, () => [], /box\.toml:2.*setup/s],
])('%s is refused with status 2 before any model call, also in JSON', async (_, files, flags, message) => {
  const run = await runScript(checkout({ 'README.md': '', ...files }), [shell('true')], { flags: flags() });

  expect(run).toMatchObject({ status: 2, outcome: 'failed', message: expect.stringMatching(message), tool_calls: [] });
  expect(run.stderr).toMatch(message);
  expect(run.stderr).not.toMatch(/\n\s+at /);
});
