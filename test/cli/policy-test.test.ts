import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readExpectations } from '../../src/policy/expectations.ts';
import { checkout, cli } from '../support/local-run.ts';
import { ROOT, writeFiles } from '../support/machine.ts';

const TESTS = '.github/strands/policy-tests.yml';
const POLICY = `
@id("no_sql") forbid (principal, action == Box::Action::"git:push", resource) when { context.input.path like "db/*" };
@id("no_curl") forbid (principal, action == Box::Action::"shell:exec", resource) when { context.input.program == "curl" };
@id("no_wip") forbid (principal, action == Box::Action::"shell:spawn", resource) when { context.input.args.contains("work in progress") };
@id("ask") @approval permit (principal, action == Box::Action::"github:write", resource) when { context.input.labels.contains("a, b") };`;
const CASES = `# Données
- deny: git:push ./db/größe 1.sql
  rule: no_sql
- permit: git:push src/a.js
- deny: shell:spawn /usr/bin/curl -s
- deny: [shell:spawn, git, commit, -m, work in progress]
- permit: http:request GET https://github.com/
- deny: http:request https://github.com/
  set: { is_fork: true }
  rule: untrusted_network
- held: github:write add_issue_comment
  set:
    labels: ["a, b"]
- deny: github:write create_issue
  agent: reviewer
`;

test("the manual's example passes under the built-in rules", async () => {
  const [, example] = /```yaml\n([^`]*)/.exec(readFileSync(join(ROOT, 'docs/policy.md'), 'utf8'));
  const { dir } = checkout({ [TESTS]: example });
  expect(await cli(['policy', 'test'], { cwd: dir })).toMatchObject({ status: 0, stdout: 'Passed: 3. Failed: 0.\n' });
});

test('policy test passes on expected verdicts, and names each line whose verdict or rule is another', async () => {
  const { dir } = checkout({ '.github/strands/policy.cedar': POLICY, [TESTS]: CASES });
  const run = (...args) => cli(['policy', 'test', ...args], { cwd: dir });
  expect(await run()).toEqual({ status: 0, stdout: 'Passed: 8. Failed: 0.\n', stderr: '' });

  writeFiles(dir, {
    'more.yml': '- permit: git:push db/1.sql\n- deny: git:push CODEOWNERS\n  rule: no_sql\n',
    'typo.yml': '\n- deny: github:write create_pull_requests\n',
    'shell.yml': '- permit: shell:spawn npm test && curl x\n',
  });
  expect(await run(TESTS, 'more.yml')).toMatchObject({
    status: 1,
    stdout: `more.yml:1: git:push db/1.sql: expected permit, got deny by no_sql
more.yml:2: git:push CODEOWNERS: expected deny by no_sql, got deny by no_codeowners
Passed: 8. Failed: 2.\n`,
  });
  // Both would pass, and prove nothing.
  expect(await run('typo.yml')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/typo.yml:2: .*Did you mean create_pull_request\?/),
  });
  expect(await run('shell.yml')).toMatchObject({ status: 2, stderr: expect.stringContaining('Give one program') });
});

test('a rule on a path behind a symbolic link fails its test as it would in a run, and is warned of', async () => {
  const hide = (condition) => ({
    '.github/strands/policy.cedar': `@id("hide") forbid (principal, action == Box::Action::"fs:read", resource)
      when { context.input has repo_path && (${condition}) };`,
  });
  const named = 'context.input.repo_path like "data/people/*"';
  const { dir } = checkout({ ...hide(named), 'store/people/a.csv': '', [TESTS]: '- deny: fs:read data/people/a.csv' });
  symlinkSync('store', join(dir, 'data'));
  expect(await cli(['policy', 'test'], { cwd: dir })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/:1: the rule hide misses data\/people, .* Name store\/people too\.\n$/),
  });
  writeFiles(dir, hide(`${named} || context.input.repo_path like "store/people/*"`));
  expect(await cli(['policy', 'test'], { cwd: dir })).toMatchObject({ status: 0, stderr: '' });
});

describe('the file of expected verdicts', () => {
  const read = (text) => readExpectations({ file: 't.yml', text });

  test.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['CR', (text) => text.replaceAll('\n', '\r')],
    ['separate accents', (text) => text.normalize('NFD')],
    ['a BOM', (text) => `\uFEFF${text}`],
    ['spaces at the ends of lines', (text) => text.replaceAll('\n', '  \n')],
    ['keys in capitals', (text) => text.replace(/\b(deny|permit|held|rule|set|agent):/g, (key) => key.toUpperCase())],
  ])('reads the same with %s', (_, variant) => {
    expect(read(variant(CASES))).toEqual(read(CASES));
  });

  test.each([
    ['', /^t.yml holds no list of cases/],
    ['deny: git:push a', /^t.yml holds no list of cases/],
    ['- deny git:push a', /^t.yml:1: a case has one of permit, deny, held/],
    ['- deny: git:push a\n  permit: git:push b', /^t.yml:1: a case has one of/],
    ['- deny: git:push a\n  deny: git:push b', /^t.yml:2: this is not YAML/],
    ['- deny: git:push a\n  Deny: git:push b', /^t.yml:1: deny is given twice/],
    ['- deny: git:push a\n- deny: git:push a\n  rul: x', /^t.yml:2: "rul" is no key. Did you mean rule\?/],
    ['- deny: git:push a\n  set: is_fork=true', /^t.yml:1: set takes fields and values/],
    ['- deny: shell:spawn gh issue close #12', /^t.yml:1: " #" starts a comment/],
    ['- deny: git:push a\n---\n- deny: git:push b', /^t.yml:2: this is not YAML/],
    ['- deny: git:push a\n\trule: b', /no tabs/],
    ['- deny: *other', /^t.yml:1: /],
    [new TextDecoder().decode(Buffer.from('\uFEFF- deny: a', 'utf16le')), /Save it as UTF-8/],
  ])('%j is refused with its cause', (text, message) => {
    expect(() => read(text)).toThrow(message);
  });
});

test('a path is judged as the file that was meant, or not at all', async () => {
  const { dir } = checkout({ '.github/strands/policy.cedar': POLICY, 'db/0.sql': '' });
  const explain = (path) => cli(['policy', 'explain', 'git:push', path], { cwd: dir });
  expect(await explain(join(dir, 'db/1.sql'))).toMatchObject({ status: 1, stdout: expect.stringContaining('no_sql') });
  for (const path of ['"db/1.sql"', '“db/1.sql”', 'db\\1.sql', 'CODEOWNERS,'])
    expect(await explain(path)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`There is no file ${path}`),
    });
});
