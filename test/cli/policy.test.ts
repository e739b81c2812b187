import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tool } from '../policy/requests.ts';
import { checkout, cli } from '../support/local-run.ts';
import { scratch, writeFiles } from '../support/machine.ts';
import { testPolicy } from '../support/policy.ts';

const forbid = (id, action, condition = 'true') =>
  `@id("${id}")\nforbid (principal, action == Box::Action::"${action}", resource)\nwhen { ${condition} };\n`;

describe('policy check', () => {
  test('a good file passes, with the built-in rules that it replaces and one that it nearly does', async () => {
    const cwd = scratch({ 'p.cedar': forbid('no_workflows', 'git:push') + forbid('no_codeowner', 'git:push') });
    expect(await cli(['policy', 'check', 'p.cedar'], { cwd })).toEqual({
      status: 0,
      stdout: 'p.cedar: ok, 2 rules; replaces the built-in no_workflows\n',
      stderr:
        'warning: p.cedar:4: no_codeowner replaces no built-in rule. To replace no_codeowners, use exactly that @id.\n',
    });
  });

  test('every bad file is reported with its line, and the status is 2', async () => {
    const misspelt = forbid('a', 'github:write', 'context.input.function == "create_isue"');
    const cwd = scratch({ 'a.cedar': misspelt, 'b.cedar': '' });
    const { status, stdout, stderr } = await cli(['policy', 'check', 'a.cedar', 'b.cedar', 'c.cedar'], { cwd });
    expect([status, stdout]).toEqual([2, 'b.cedar: ok, 0 rules\n']);
    expect(stderr).toMatch(/^strands-command: a.cedar:3: .*create_issue.*\nc.cedar cannot be read: ENOENT.*\n$/);
  });
});

describe('policy explain', () => {
  const explain = (repository, line) => cli(['policy', 'explain', '--repo', repository.dir, ...line.split(' ')]);
  const verdicts = ({ stdout }) =>
    stdout.match(/^(permit|deny|held) {2}.*/gm).map((line) => line.replace(/ {2}.* {2}/, ' '));

  test('a denial shows the rule, where it is written, what the agent reads and the permit that lost', async () => {
    const rule = forbid('no_sql', 'git:push', 'context.input.path like "*.sql"');
    const { status, stdout } = await explain(
      checkout({ '.github/strands/policy.cedar': `\n${rule}` }),
      'git:push db/1.sql',
    );
    expect(status).toBe(1);
    expect(stdout).toContain(`deny  git:push  db/1.sql  no_sql
The agent reads: policy denied this operation on 'db/1.sql' [policy: no_sql].
A forbid beats every permit, here commits.

.github/strands/policy.cedar:2
  @id("no_sql")`);
  });

  test.each([
    ['fs:read .env', ['deny no_env_files']],
    ['fs:read tracked/.env', ['permit workspace']],
    ['fs:write ~/.bashrc', ['deny <default-deny>']],
    ['http:request POST https://API.github.com/gists', ['permit github_connect', 'deny <default-deny>']],
    ['http:request https://github.com/ --set untrusted_input=true', ['deny untrusted_network']],
    ['net:connect 169.254.169.254:80', ['deny metadata_addresses']],
    ['shell:spawn -- git -C . push', ['permit programs']],
    ['mcp:call docs/search --no-built-in', ['deny <default-deny>']],
    ['github:write create_issue --agent reviewer', ['deny own_writes_only']],
    ['github:write add_issue_comment --set target=other --set number=99', ['deny this_item_only']],
  ])('%s gives %j', async (line, expected) => {
    const repository = checkout({ 'tracked/.env': '' });
    writeFiles(repository.dir, { '.env': '' });
    const result = await explain(repository, line);
    expect(verdicts(result)).toEqual(expected);
    expect(result.status).toBe(expected.at(-1).startsWith('permit') ? 0 : 1);
  });

  test('a held write says what it waits for, and a failing rule is named', async () => {
    const folder = scratch({
      'org.cedar':
        '@id("ask") @approval("Ask first.") permit (principal, action == Box::Action::"github:write", resource);',
      'own.cedar': forbid('overflow', 'github:write', 'context.input.count + 9223372036854775807 < 0'),
    });
    const line = `github:write add_issue_comment --org-policy ${join(folder, 'org.cedar')} --policy ${join(folder, 'own.cedar')}`;
    expect((await explain(checkout(), line)).stdout).toMatch(
      /^held .* ask\nIt waits for \/strands approve: Ask first\./,
    );
    expect((await explain(checkout(), `${line} --set count=1`)).stdout).toContain('These fail: overflow.');
  });

  test.each([
    ['fs:raed a', 'Did you mean fs:read?'],
    ['tool:call shell --agent nobody', 'There is no agent nobody. Use bug-verifier, implementer'],
    ['tool:call shell --set cout=3', '`cout`'],
    ['tool:call shell --set count', 'FIELD=VALUE'],
    ['net:connect a:b:c', 'is no host or URL'],
  ])('%s is wrong usage', async (line, message) => {
    expect(await explain(checkout(), line)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});

test('audit prints the audit of a log, and refuses a file that is none', async () => {
  const policy = testPolicy();
  policy.decide(tool('shell'));
  policy.log.flush();
  expect(await cli(['audit', policy.logFile])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('| `shell` | 1 |'),
  });
  expect(await cli(['audit', 'a'], { cwd: scratch({ a: 'Hello' }) })).toMatchObject({ status: 2, stdout: '' });
});
