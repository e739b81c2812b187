import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseFragment } from 'parse5';
import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/proposal.ts';
import { renderAudit } from '../../src/policy/audit.ts';
import { lacks, scratch } from '../support/machine.ts';
import { rendered } from '../support/markdown.ts';
import { PERMIT_ALL, testPolicy } from '../support/policy.ts';
import { connect, file, http, push, start, tool, write } from './requests.ts';

function auditOf(policy, requests) {
  for (const request of requests) policy.decide(request);
  policy.log.flush();
  return renderAudit(policy.logFile);
}

const elements = (node) => node.childNodes.filter(({ tagName }) => tagName);
const textOf = (node) => node.value ?? node.childNodes.map(textOf).join('');

/** The rows of each table, as GitHub would show them, by heading. */
function tables(markdown) {
  const blocks = elements(parseFragment(rendered(markdown).html));
  const rows = (table) => elements(elements(table)[1]).map((row) => elements(row).map(textOf));
  return Object.fromEntries(
    blocks.flatMap((node, at) => (node.tagName === 'table' ? [[textOf(blocks[at - 1]), rows(node)]] : [])),
  );
}

const testRendered = test.skipIf(lacks('cmark-gfm'));

testRendered(
  'the audit shows what ran, what was refused and by which rule, files, hosts, approvals, tokens and time',
  async () => {
    const policy = testPolicy(
      '@id("ask") @approval("Ask.") permit (principal, action == Box::Action::"github:write", resource);',
    );
    policy.log.recordUsage({ ...NO_USAGE, turns: 3, input_tokens: 1200, output_tokens: 80, seconds: 40.2 });
    policy.log.recordUsage({ ...NO_USAGE, turns: 1, input_tokens: 300, seconds: 2, cost_usd: 0.25 });
    const secret = file('read', '.env', { untracked: true });
    const comment = write('add_issue_comment', { number: 7 });
    const audit = await auditOf(policy, [
      tool('shell'),
      start('spawn', 'npm', 'test'),
      ...[secret, secret, file('read', 'a.js')],
      ...['a.js', 'node_modules/a/a.js', 'node_modules/b/b.js'].map((path) => file('write', path)),
      ...[connect('api.github.com'), http('POST', 'https://api.github.com/gists')],
      ...[http('GET', 'https://github.com/'), connect('host.box.internal', { port: 5432, declared: true })],
      ...[comment, { ...comment, approver: 'grace' }, push('a.js')],
    ]);
    const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:]{8}Z$/);
    expect(tables(audit)).toEqual({
      'Rules that refused': [
        ['no_env_files', '2'],
        ['<default-deny>', '1'],
      ],
      Refused: [
        ['no_env_files', 'fs:read', '~/widgets/.env', '2'],
        ['<default-deny>', 'http:request', 'api.github.com:443/gists', '1'],
      ],
      'Tools called': [['shell', '1']],
      'Commands run': [['npm test', '1']],
      'Files changed': [
        ['~/widgets/a.js', 'fs:write', '1'],
        ['~/widgets/node_modules/*', 'fs:write', '2'],
      ],
      'Hosts reached': [
        ['github.com:443', 'github_read', '1'],
        ['host.box.internal:5432', 'declared_services', '1'],
      ],
      Writes: [
        ['add_issue_comment acme/widgets#7', 'held', 'ask', 'ada', '', time, '1'],
        ['add_issue_comment acme/widgets#7', 'permit', 'ask', 'ada', 'grace', time, '1'],
      ],
      'Paths in commits': [['a.js', 'permit', 'commits', 'ada', '', time, '1']],
    });
    expect(audit).toContain('Decisions: 15 (12 permitted, 3 refused)');
    expect(audit).toContain('Time: 42 s. Turns: 4\n- Tokens: 1500 in, 80 out');
    expect(audit).toContain('Cost: 0.25 USD');
  },
);

testRendered("the agent's text stays text in its cell", async () => {
  const commands = ['a | b', 'a \\| b', '`x` @everyone ![a](https://a.example/a.png)', '\n# x\n<img src=x>\u001b[2J'];
  const audit = await auditOf(
    testPolicy(),
    commands.map((command) => start('exec', 'sh', command)),
  );
  expect(tables(audit)['Commands run'].map(([command]) => command)).toEqual([
    'sh a | b',
    'sh a \\\\| b',
    'sh `x` @everyone ![a](https://a.example/a.png)',
    'sh \\n# x\\n<img src=x>\\u{1b}[2J',
  ]);
  const { media, prose } = rendered(audit);
  expect([media, prose.filter((text) => text.includes('@'))]).toEqual([[], []]);
});

testRendered('a chmod of every file does not crowd out a new one', async () => {
  const chmod = (request) => ({ ...request, input: { ...request.input, operation: 'set_permissions' } });
  const modes = Array.from({ length: 400 }, (_, number) => chmod(file('write', `${number}.c`)));
  const rows = tables(await auditOf(testPolicy(), [...modes, file('write', 'new.c')]))['Files changed'];
  expect(rows[0]).toEqual(['~/widgets/new.c', 'fs:write', '1']);
});

testRendered('a program that starts thousands of times does not crowd out the next one', async () => {
  const build = Array.from({ length: 400 }, (_, number) => start('spawn', 'cc', `${number}.c`));
  const rows = tables(await auditOf(testPolicy(), [...build, start('spawn', 'curl', 'a.example')]))['Commands run'];
  expect(rows.slice(-2)).toEqual([
    ['/usr/bin/cc …', '375'],
    ['curl a.example', '1'],
  ]);
});

testRendered(
  'with every table overfull the audit takes under half of 1 MiB, and says how much it left out',
  async () => {
    const policy = testPolicy(PERMIT_ALL, { builtIn: false });
    const permit = policy.evaluate(tool('shell'));
    for (let number = 0; number < 500; number++) {
      const name = `${number}${'\u0001'.repeat(300)}`;
      const request = http('GET', 'https://a.example/', { host: name });
      for (const each of [tool(name), start('exec', name), file('write', name), request, write(name), push(name)])
        policy.record(each, permit);
      policy.record(request, { ...permit, permitted: false, rule: name });
    }
    const audit = await auditOf(policy, []);
    expect(Buffer.byteLength(audit)).toBeLessThan(512 * 1024);
    const left = [...audit.matchAll(/The log holds (\d+) more/g)].map(([, count]) => Number(count));
    expect(Object.values(tables(audit)).map((rows, index) => rows.length + left[index])).toEqual(Array(8).fill(500));
  },
);

test('damaged lines are counted, and spans, blank lines, a BOM and CRLF are no damage', async () => {
  const policy = testPolicy();
  const clean = await auditOf(policy, [tool('shell')]);
  const line = readFileSync(policy.logFile, 'utf8').trim();
  const folder = scratch({ 'a.jsonl': `\uFEFF${line}\r\n\r\n{"resourceSpans":[]}\r\n` });
  expect(await renderAudit(join(folder, 'a.jsonl'))).toBe(clean);
  appendFileSync(policy.logFile, line.slice(0, 99));
  expect(await renderAudit(policy.logFile)).toContain('Damaged lines, which were skipped: 1.');
});

test('an empty log is an audit of nothing', async () => {
  expect(await auditOf(testPolicy(), [])).toContain('Decisions: 0');
});

test('a missing file, another kind of file and a newer log are refused by name', async () => {
  const policy = testPolicy();
  await auditOf(policy, [tool('shell')]);
  const newer = readFileSync(policy.logFile, 'utf8').replace('"intValue":"1"', '"intValue":"2"');
  const folder = scratch({ other: '{"function":"create_issue"}\n', newer });
  await expect(renderAudit(join(folder, 'missing'))).rejects.toThrow(/missing cannot be read: ENOENT/);
  await expect(renderAudit(join(folder, 'other'))).rejects.toThrow(/other is no decision log/);
  await expect(renderAudit(join(folder, 'newer'))).rejects.toThrow(/version 2 log/);
});
