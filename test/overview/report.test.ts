import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/proposal.ts';
import { createClient } from '../../src/github/client.ts';
import { gatherOverview } from '../../src/overview/gather.ts';
import { parsePeriod } from '../../src/overview/period.ts';
import { asMarkdown, asTables } from '../../src/overview/render.ts';
import { fixTurns, shell } from '../e2e/project.ts';
import { expectResults, workflowScene } from '../e2e/scene.ts';
import { scheduled, swept } from '../finalize/unattended-scene.ts';
import { scheduleEvent } from '../support/actions/events.ts';
import { Run } from '../support/actions/run.ts';
import { cli, hiding } from '../support/local-run.ts';
import { keptLog, lacks, ROOT } from '../support/machine.ts';
import { gitHubScene } from '../support/scene.ts';
import { INSTALLED, leavePull, leaveStatus, leaveWorkflowRun, WEEKLY } from './scene.ts';

const DAY = 86_400_000;
const GRAPHQL = 'POST /graphql';

function overviewOf(github, subject, { token = github.userToken('ada'), accounts = [] } = {}) {
  const client = createClient({ token, apiUrl: github.apiUrl, log: keptLog(), sleep: async () => {} });
  return gatherOverview({
    client,
    subject,
    period: parsePeriod('30d'),
    accounts,
    receipts: subject.includes('/'),
    onProgress() {},
  });
}

const report = (github, args, token = github.userToken('ada')) =>
  cli(['report', ...args], { env: { GITHUB_API_URL: github.apiUrl, GH_TOKEN: token } });

test.skipIf(lacks('bwrap'))(
  'a real run is reported with its tokens, its refusals and the evidence of its merged pull request',
  async () => {
    const files = {
      ...INSTALLED,
      ...hiding('secret.txt'),
      'secret.txt': 'x',
      '.github/strands/box.toml': 'check = ["node check.js"]\n',
    };
    const turns = [shell('cat secret.txt'), ...fixTurns()].map((turn) => ({
      ...turn,
      usage: { inputTokens: 500, outputTokens: 500, cacheReadInputTokens: 0, cacheWriteInputTokens: 0 },
    }));
    const { github, repo, issue, command } = await workflowScene(turns, { files });
    const inputs = { 'action-agent-runner': { model_prices: 'input=1000, output=1000' } };
    expectResults(await command(issue, '/strands implement', { inputs }));
    repo.pulls[0].merge();

    const { status, stdout, stderr } = await report(github, ['acme', '--json']);
    const spent = { tokens: turns.length * 1000, cost_usd: turns.length };
    expect([status, stderr]).toEqual([0, expect.stringContaining('Workflows: 1 of 1')]);
    expect(JSON.parse(stdout)).toMatchObject({
      agents: [{ agent: 'implementer', runs: 1, outcomes: { completed: 1 }, ...spent }],
      merged: [{ repository: 'acme/widgets', number: 2, passing_evidence: true, ...spent }],
      refusals: expect.arrayContaining([expect.objectContaining({ rule: 'private', runs: 1 })]),
      repositories: [{ version: 'v0.2.0 (a1b2c3d)' }],
    });
  },
);

test('an organisation is summed up for the period, in a table and in Markdown', async () => {
  const { github, repo } = await gitHubScene({ files: { ...INSTALLED, ...WEEKLY } });
  const now = github.time;
  github.time -= 40 * DAY;
  const [old, issue] = [repo.openIssue(), repo.openIssue()];
  leaveStatus(old, { created: [leavePull(repo, 'merged').number] });
  leaveStatus(issue, { agent: 'refiner', tokens: 500, usd: 0.5 });
  leaveWorkflowRun(repo, 'weekly.yml', 'schedule', 'success');
  github.time = now;

  const merged = leavePull(repo, 'merged');
  leaveStatus(issue, { created: [merged.number], refusals: [['no_network', 3]] });
  leaveStatus(merged, {
    outcome: 'limit_reached',
    tokens: 2000,
    usd: 2,
    refusals: [
      ['no_network', 1],
      ['<default-deny>', 9],
    ],
  });
  leaveStatus(merged, { agent: 'a|b', finished: false });
  leaveStatus(issue, { agent: null });
  leavePull(repo, 'closed', 'failed');
  leavePull(repo, 'merged', 'passed', 'mallory');
  for (const conclusion of ['success', 'failure', 'skipped'])
    leaveWorkflowRun(repo, 'weekly.yml', 'schedule', conclusion);
  leaveWorkflowRun(repo, 'strands-command.yml', 'issue_comment', 'success');
  leaveWorkflowRun(repo, 'strands-command.yml', 'workflow_dispatch', 'success');
  leaveStatus(issue, {
    agent: null,
    run: leaveWorkflowRun(repo, 'strands-command.yml', 'workflow_dispatch', 'success').id,
  });

  const shared = '.github/workflows/strands-command-org.yml';
  github.createRepository({ name: 'acme/.github', files: { [shared]: Object.values(INSTALLED)[0] } });
  const caller = `on: issue_comment\njobs: { a: { uses: acme/.github/${shared}@main } }\n`;
  github.createRepository({ name: 'acme/caller', files: { '.github/workflows/s.yml': caller } });
  github.createRepository({ name: 'acme/plain' });

  const overview = await overviewOf(github, 'acme');
  expect(asTables(overview).replace(/, from .*/, '')).toMatchInlineSnapshot(`
    "acme
      Repositories: 3, of the 4 that this token can see.
      Runs: 6. Tokens: 3,000. Cost: $3.00.
      Pull requests: 1 merged, 1 closed, 0 open. With passing evidence: 1 (50%).
      For each one merged, all runs counted: 3,000 tokens, $3.00.

    Runs
      Agent        Runs  Completed  Limit reached  Failed  No report  Tokens   Cost
      implementer     2          1              1       0          0   3,000  $3.00
      weekly          2          1              0       1          0       -      -
      (unknown)       1          1              0       0          0       -      -
      a|b             1          0              0       0          1       -      -

    Merged pull requests
      Pull request    Evidence  Tokens   Cost
      acme/widgets#4  passing    3,500  $3.50

    Rules that refused most
      Rule            In runs  Refusals
      no_network            2         4
      <default-deny>        1         9

    Repositories
      Repository    Version                                 Runs  Merged  Closed  Tokens   Cost
      acme/.github  v0.2.0 (a1b2c3d)                           0       0       0       -      -
      acme/caller   v0.2.0 (a1b2c3d) via acme/.github@main     0       0       0       -      -
      acme/widgets  v0.2.0 (a1b2c3d)                           6       1       1   3,000  $3.00

    Not recorded
      Runs on a repository of which only the workflow's result is known: 3. For an owner, --receipts fetches the rest, which is kept for 30 days.
      Other runs without tokens: 1. They left no Report."
  `);
  expect(asMarkdown(overview)).toContain('| a\\|b | 1 | 0 | 0 | 0 | 1 |');
  expect(asMarkdown(overview)).toContain('| \\<default-deny\\> | 1 | 9 |');
});

test("one repository's report has the tokens of a scheduled run, until its receipt expires", async () => {
  const { github, repo } = await swept('', { '.github/workflows/weekly.yml': WEEKLY['.github/workflows/weekly.yml'] });
  const { run, propose, finalize } = await scheduled(repo);
  await propose({ usage: { ...NO_USAGE, turns: 1, output_tokens: 700, cost_usd: 0.5 } });
  expect((await finalize()).status).toBe(0);
  Object.assign(run, { file: 'weekly.yml', conclusion: 'success' });

  expect(await overviewOf(github, 'acme/widgets')).toMatchObject({
    agents: [{ agent: 'sweeper', outcomes: { completed: 1 }, tokens: 700, cost_usd: 0.5 }],
    unrecorded: { ending: 0 },
    unread: [],
  });
  github.time += 31 * DAY;
  expect(await overviewOf(github, 'acme/widgets')).toMatchObject({
    total: { runs: 1, tokens: null },
    unrecorded: { ending: 1 },
    unread: [],
  });
});

test('a scheduled run that was paused is not counted as completed', async () => {
  const { github, repo } = await gitHubScene({ files: WEEKLY });
  const run = Object.assign(new Run(repo, scheduleEvent()), { file: 'weekly.yml', conclusion: 'success' });
  const { outputs } = await run.action('action-input-parser', { inputs: { command: 'look', paused: 'true' } });
  expect((await run.action('action-finalize', { inputs: outputs })).status).toBe(0);

  expect((await overviewOf(github, repo.name)).agents).toMatchObject([
    { agent: 'weekly', outcomes: { completed: 0, not_run: 1 } },
  ]);
});

test('a file that only gives a built-in agent its model is no fault', async () => {
  const files = { ...INSTALLED, '.github/strands/agents/reviewer.sop.md': '\uFEFF---\r\neffort: high\r\n---\r\n' };
  const { github, repo } = await gitHubScene({ files });

  expect((await overviewOf(github, repo.name)).unread).toEqual([]);
});

test("0.1.0's status comments are read, and the agent's words in one count for nothing", async () => {
  const { github, repo } = await gitHubScene({ files: INSTALLED });
  const issue = repo.openIssue();
  const { issues } = JSON.parse(readFileSync(join(ROOT, 'test/released/0.1.0/stored.json'), 'utf8'));
  for (const { body, user } of issues[0].comments) issue.comment(body, user);
  const boast =
    '### ✅ The `x` agent finished\n<sub>1 turn · 9 tokens in, 9 out · 0 read from the cache, 0 written to it · 1 s · [run](https://a/1)</sub>';
  for (const outcome of ['completed', 'handed_off', 'limit_reached', 'failed'])
    leaveStatus(issue, { agent: 'reviewer', outcome, tokens: 1_234_000, usd: 2.5, message: boast, ending: undefined });

  const overview = await overviewOf(github, 'acme/widgets');
  expect(overview.agents).toMatchObject([
    { outcomes: { completed: 1, handed_off: 1, limit_reached: 1, failed: 1 }, tokens: 4_936_000, cost_usd: 10 },
    { agent: 'implementer', outcomes: { not_delivered: 1 }, tokens: 175 + 2804 + 5070, cost_usd: null },
  ]);
  expect(asTables(overview)).toContain('Runs with tokens and no refusals: 5. Release 0.1.0 recorded none');
});

test('long lists and long discussions are read to their end, in smaller queries if GitHub times out', async () => {
  const { github, repo } = await gitHubScene({ files: { ...INSTALLED, ...WEEKLY } });
  const busy = repo.openIssue();
  for (let n = 0; n < 130; n++) for (const item of [busy, repo.openIssue()]) leaveStatus(item);
  for (let n = 0; n < 1001; n++) leaveWorkflowRun(repo, 'weekly.yml', 'schedule', 'success');
  github.fail(({ body }) => body?.query?.includes('issues(first: 50'), { status: 502, times: Infinity });
  const { agents, unread } = await overviewOf(github, 'acme/widgets');
  expect(agents).toMatchObject([{ agent: 'weekly', runs: 1000 }, { runs: 260 }]);
  expect(unread).toMatchObject([{ what: 'runs on the repository', reason: expect.stringContaining('only 1,000') }]);
});

test('what cannot be read is named, costs only itself, and gives the status 1', async () => {
  const { github, repo } = await gitHubScene({ files: { ...INSTALLED, ...WEEKLY } });
  const broken = '- uses: acme/strands/action-agent-runner@v1\n\tx';
  const other = github.createRepository({ name: 'acme/other', files: { '.github/workflows/s.yml': broken } });
  leaveStatus(other.openIssue());
  leaveStatus(repo.openIssue(), { user: 'relay[bot]' });

  const { status, stdout } = await report(
    github,
    ['acme'],
    github.token({ contents: 'read', issues: 'read', 'pull-requests': 'read' }),
  );
  expect([status, stdout]).toEqual([1, expect.stringContaining('Runs: 1.')]);
  expect(stdout.split('Could not be read\n')[1].trim().split('\n')).toEqual([
    expect.stringMatching(/acme\/other: .*s\.yml.*not YAML/),
    expect.stringMatching(/acme\/widgets: status comments by relay\[bot\].*--account/),
    expect.stringMatching(/acme\/widgets: runs on the repository.*read Actions/),
  ]);
  expect((await overviewOf(github, 'acme', { accounts: ['Relay[bot]'] })).total.runs).toBe(2);

  const partial = await overviewOf(github, 'acme', {
    token: github.token({ contents: 'read', issues: 'read', actions: 'read' }),
  });
  expect([partial.total.runs, asTables(partial)]).toEqual([
    1,
    expect.stringContaining('acme/other, acme/widgets: pull requests.'),
  ]);

  github.fail(({ body }) => body?.query?.includes('comments('), { status: 502, times: Infinity });
  const before = github.requests.length;
  const { unread } = await overviewOf(github, 'acme');
  expect(unread.filter(({ what }) => /^(issues|pull requests)$/.test(what))).toHaveLength(4);
  expect(github.requests.slice(before).filter(({ route }) => route === GRAPHQL).length).toBeLessThan(30);

  await expect(overviewOf(github, 'acme/nothing')).rejects.toThrow(/acme\/nothing cannot be read.*GH_TOKEN/);
  await expect(overviewOf(github, 'nobody')).rejects.toThrow('no organisation or user nobody');
  await expect(overviewOf(github, 'acme', { token: 'stale' })).rejects.toThrow(/Bad credentials.*GH_TOKEN/);
});

test('a period takes in its last day, and a wrong one is refused', () => {
  const march = { since: '2026-03-01T00:00:00.000Z', until: '2026-04-01T00:00:00.000Z' };
  expect([parsePeriod('2026-03-01', '2026-03-31'), parsePeriod('31 days', '2026-03-31')]).toEqual([march, march]);
  for (const since of ['2026-02-30', '01/02/2026', '30', ''])
    expect(() => parsePeriod(since)).toThrow('--since must be a date');
  expect(() => parsePeriod('2026-03-02', '2026-03-01')).toThrow('The period is empty');
});
