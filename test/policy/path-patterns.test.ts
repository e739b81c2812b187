import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { testPolicy } from '../support/policy.ts';
import { file } from './requests.ts';

const forbid = (condition, action = 'fs:read') =>
  `forbid (principal, action == Box::Action::"${action}", resource) when { ${condition} };`;
const patternsOf = (rules) => testPolicy(rules, { builtIn: false }).pathPatterns();

test('each way to compare a path with text gives its pattern, once', () => {
  const rules = [
    forbid('context.input.path == "/a" || "/b" != context.input.path || ["/a", "/c"].contains(context["input"].path)'),
    forbid('context.input has repo_path && context.input.repo_path like "x\\*y*z*"'),
    forbid('context.input.path == "/url"', 'http:request'),
  ];
  expect(patternsOf(rules.join('\n'))).toEqual([
    ...['/a', '/b', '/c'].map((path) => ({ field: 'path', pieces: [path] })),
    { field: 'repo_path', pieces: ['', ''] },
    { field: 'repo_path', pieces: ['x*y', 'z', ''] },
  ]);
});

test.each([
  'context.input.path == context.run.actor',
  'context.run.registries.contains(context.input.path)',
  '[context.input.path].contains("/a")',
  '["/a", context.run.actor].contains(context.input.path)',
  '(if context.run.is_fork then "/a" else context.input.path) like "/a*"',
  '{p: context.input}.p.path == "/a"',
  '{c: context}.c.input.path == "/a"',
])('%s cannot be told by patterns', (condition) => {
  expect(patternsOf(forbid(condition))).toBeNull();
});

test('paths that match the same patterns get the same verdict from Cedar', async () => {
  const policy = testPolicy(forbid('context.input has repo_path && context.input.repo_path like "a/*.key/*"'));
  const tests = policy.pathPatterns().map(({ field, pieces }) => ({
    field,
    expression: new RegExp(`^${pieces.map(RegExp.escape).join('.*')}$`, 's'),
  }));
  const names = ['a', '.env', '.env.a', '.env.example', 'a.key', 'ca.pem', 'a.pem', 'id_rsa', 'node_modules', 'é\n*'];
  const path = fc.tuple(fc.constantFrom('', '/'), fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 4 }));
  const seen = new Map();
  const property = fc.property(path, ([root, parts]) => {
    const request = file('read', root + parts.join('/'), { untracked: true });
    const key = tests
      .map(({ field, expression }) => field in request.input && expression.test(request.input[field]))
      .join();
    const { rules } = policy.evaluate(request);
    expect(rules).toEqual(seen.get(key) ?? rules);
    seen.set(key, rules);
  });
  await fc.assert(property, { seed: 3, numRuns: 1500 });
  expect(new Set([...seen.values()].map(String)).size).toBeGreaterThanOrEqual(5);
});
