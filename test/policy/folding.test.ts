import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Tracker } from '../../src/policy/tracking.ts';
import { checkout } from '../support/local-run.ts';
import { scratch, writeFiles } from '../support/machine.ts';
import { readRecords, testPolicy } from '../support/policy.ts';
import { connect, file, http, start, write } from './requests.ts';

function folding({ files = { '.gitignore': 'node_modules/\n' }, tracked = [], rules = '' } = {}) {
  const [dir, policy] = [scratch(files), testPolicy(rules)];
  const following = policy.log.follow({ tracker: new Tracker(dir, tracked), fold: true });
  /** Each record so far, as `verdict action resource count`. */
  const lines = () => {
    policy.log.flush();
    return readRecords(policy.logFile).map((record) =>
      [
        ...['verdict', 'action', 'resource'].map((key) => record[`strands.box.policy.${key}`]),
        record['strands.command.count'] ?? 1,
      ]
        .join(' ')
        .replace('~/widgets/', ''),
    );
  };
  const command = (...requests) => {
    for (const request of requests) policy.decide(request);
    policy.log.endCommand();
  };
  return { dir, policy, following, lines, command };
}

const thrice = (request) => [request, request, request];

test('repeats are counted within a command, and the next command starts anew', () => {
  const { command, lines } = folding();
  command(...thrice(file('read', 'a.js')), file('write', 'a.js'));
  command(file('read', 'a.js'));
  expect(lines()).toEqual([
    'permit fs:read a.js 1',
    'permit fs:write a.js 1',
    'permit fs:read a.js 2',
    'permit fs:read a.js 1',
  ]);
});

test('installed packages are counted though no one has ignored them, and a tracked file among them is named', () => {
  const { command, lines } = folding({ files: {}, tracked: ['web/venv/mine.py'] });
  command(...['a.py', 'lib/venv/b.py', 'c.py', 'mine.py'].map((name) => file('write', `web/venv/${name}`)));
  expect(lines()).toEqual([
    'permit fs:write web/venv/a.py 1',
    'permit fs:write web/venv/mine.py 1',
    'permit fs:write web/venv/* 2',
  ]);
});

test('every refusal, program, connection, request and write keeps its record', () => {
  const { command, lines } = folding({ files: { '.gitignore': 'private/' } });
  const kept = [
    file('read', 'private/.env', { untracked: true }),
    start('spawn', 'cc', 'a.c'),
    connect('github.com'),
    http('GET', 'https://github.com/'),
    write('add_issue_comment', { number: 7 }),
  ];
  command(...kept.flatMap(thrice));
  expect(lines().map((line) => line.split(' ').at(-1))).toEqual(Array(15).fill('1'));
});

test('a killed run has already logged the first of each kind, and closing adds the counts', () => {
  const { policy, lines } = folding();
  for (const name of ['a', 'b', 'c']) policy.decide(file('write', `node_modules/${name}.js`));
  expect(lines()).toEqual(['permit fs:write node_modules/a.js 1']);
  policy.log.close();
  expect(lines().at(-1)).toBe('permit fs:write node_modules/* 2');
});

test('a count holds the permits of one rule, made while the run stood still', () => {
  const rules = `@id("native") permit (principal, action == Box::Action::"fs:read", resource)
    when { context.input.path like "*.node" };`;
  const { policy, command } = folding({ rules });
  for (const request of ['a.js', 'b.js', 'a.node'].map((name) => file('read', `node_modules/${name}`)))
    policy.decide(request);
  policy.markUntrusted();
  command(file('read', 'node_modules/c.js'));
  policy.log.flush();

  const seen = readRecords(policy.logFile).map((record) => [
    record['file.path'].split('/').at(-1),
    record['strands.box.policy.rule'],
    JSON.parse(record['strands.command.run'] ?? '{}').untrusted_input,
  ]);
  expect(seen).toEqual([
    ['a.js', 'workspace', false],
    ['a.node', 'native', undefined],
    ['*', 'workspace', undefined],
    ['c.js', 'workspace', true],
  ]);
});

test("after a second box has gone, files are the first checkout's again", () => {
  const { policy, command, lines } = folding({ files: { '.gitignore': 'cache/\n' } });
  const reads = ['a', 'b', 'c'].map((name) => file('read', `cache/${name}`));
  {
    using _ = policy.log.follow({ tracker: new Tracker(scratch(), []), fold: true });
    command(...reads);
  }
  command(...reads);
  expect(lines().map((line) => line.split('/').at(-1))).toEqual(['a 1', 'b 1', 'c 1', 'a 1', '* 2']);
});

test('a path is ignored exactly when git says so', () => {
  const { dir, git, lines } = checkout({ 'build/kept.js': '', 'README.md': '' });
  const paths = [
    ...['node_modules/a/a.js', 'web/node_modules/a.js', 'build/new.js', 'web/build/a.js', 'Build/a.js', 'a.log'],
    ...['keep.log', 'web/dist/a.js', 'dist/a.js', '.yarn/cache/a.zip', '.yarn/patches/a', '.venv/lib/a.py'],
    ...['a.egg-info/x', 'left over/a', 'src/a.js', 'web/debug.log', '#notes/a', '.../a'],
  ];
  writeFiles(dir, {
    ...Object.fromEntries(paths.map((path) => [path, ''])),
    '.gitignore':
      '\uFEFFnode_modules/\r\n/build\r\n\r\n*.log\r\n!keep.log\n.yarn/*\n!.yarn/patches\n**/*.egg-info/\n#notes\n',
    'web/.gitignore': 'dist  \n!debug.log',
    '.venv/.gitignore': '*',
    '.git/info/exclude': '/left\\ over/\n',
  });
  const tracker = new Tracker(dir, lines('ls-files'));

  const ignored = paths.filter((path) => tracker.of(path, false).git === 'ignored');

  expect(ignored).toEqual(
    git('check-ignore', ...paths)
      .trim()
      .split('\n'),
  );
  expect(ignored).toHaveLength(9);
  expect(tracker.of('build/kept.js', false)).toEqual({ git: 'tracked' });
  expect(tracker.of('web/node_modules/a.js', false).beneath).toBe('web/node_modules');
});

test("a submodule's files are never taken for ignored", () => {
  const tracker = new Tracker(scratch({ '.gitignore': 'build/' }), ['vendor/lib']);
  expect(tracker.of('vendor/lib/build/a.c', false)).toEqual({});
});

test('an ignore file that is a FIFO, a link or a trap for regular expressions ignores nothing', () => {
  const dir = scratch({ all: '*', 'fifo/a': '', 'link/a': '', 'slow/.gitignore': `${'*a'.repeat(30)}*b\n[z-a]\n` });
  execFileSync('mkfifo', [join(dir, 'fifo/.gitignore')]);
  symlinkSync('../all', join(dir, 'link/.gitignore'));
  const tracker = new Tracker(dir, []);
  for (const folder of ['fifo', 'link', 'slow'])
    expect(tracker.of(`${folder}/${'a'.repeat(200)}/x`, false)).toEqual({});
});
