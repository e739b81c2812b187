import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forbid, testBox } from '../support/box.ts';
import { scratch } from '../support/machine.ts';
import { testPolicy } from '../support/policy.ts';

const programsOnly = (more = '') =>
  testPolicy(
    `permit (principal, action in [Box::Action::"shell:exec", Box::Action::"shell:spawn"], resource);${more}`,
    {
      builtIn: false,
    },
  );
const onFiles = (policy, dir) =>
  policy
    .decisions()
    .filter(({ action }) => action.startsWith('fs:'))
    .map(({ verdict, action, resource, rule }) => `${verdict} ${action} ${resource.replace(dir, '.')} ${rule}`);

test('system folders, /tmp, /dev/shm, the home and harmless devices need no decision', async () => {
  const { sh, policy, dir } = await testBox({ policy: programsOnly() });
  const { status } = await sh(`set -e; cat /etc/passwd > /dev/null; head -c 1 /dev/urandom
    for d in /tmp /var/tmp /dev/shm ~; do mkdir $d/a; echo > $d/a/f; mv $d/a $d/b; rm -r $d/b; done`);
  expect(status).toBe(0);
  expect(onFiles(policy, dir)).toEqual([]);
});

test.each(['/tmp/project', '/home/ada/project'])('the workspace is decided even at %s', async (path) => {
  const { sh } = await testBox({
    policy: programsOnly(),
    workspace: { source: scratch({ a: '' }), path },
    host: { HOME: '/home/ada', PATH: process.env.PATH },
  });
  const spelled = path.replace('/home/ada', '~');
  expect((await sh('cat a')).refusals).toEqual([
    `policy denied this operation on '${spelled}/a' [default-deny]: No permit policy matched this request.`,
  ]);
});

test('each file operation is logged, in order, whether or not the verdict table answered', async () => {
  const { sh, policy, dir } = await testBox({ files: { a: '', b: '' } });
  await sh('cat a b a; mv a c; ln b d; rm d');
  const logged = onFiles(policy, dir).map((line) => line.replace(/^permit (.*) workspace$/, '$1'));
  expect(logged).toEqual([
    ...['fs:read ./a', 'fs:read ./b', 'fs:read ./a'],
    ...['fs:move ./a', 'fs:read ./a', 'fs:move ./c', 'fs:write ./c'],
    ...['fs:read ./b', 'fs:write ./b', 'fs:write ./d'],
    ...['fs:read ./d', 'fs:delete ./d'],
  ]);
});

test('the agent can read the .env that it copied from the example, but not one that was there before', async () => {
  const { sh } = await testBox({
    files: { '.env.example': 'A=1\n', 'api/.env': 'B=2\n' },
    preexistingUntracked: (path) => path === 'api/.env',
  });
  const { stdout, refusals } = await sh('cp .env.example .env; cat .env api/.env');
  expect(stdout).toBe('A=1\n');
  expect(refusals).toEqual([expect.stringContaining("api/.env' [policy: no_env_files]")]);
});

test('a verdict from before the run became untrusted is not used after it', async () => {
  const rules = 'forbid (principal, action == Box::Action::"fs:read", resource) when { context.run.untrusted_input };';
  const { sh, policy } = await testBox({ rules, files: { a: 'text' } });
  expect((await sh('cat a a')).stdout).toBe('texttext');
  policy.markUntrusted();
  expect(await sh('cat a')).toMatchObject({ stdout: '', status: 1 });
});

test('each grant gives what it names, and no more', async () => {
  const root = scratch(
    Object.fromEntries(['read', 'write', 'list', 'metadata', 'files'].map((name) => [`${name}/f`, 'x'])),
  );
  const at = (path) => [join(root, path)];
  const grants = {
    read: at('read'),
    write: at('write'),
    list: at('list'),
    metadata: at('metadata'),
    read_file: at('files/f'),
  };
  const { sh } = await testBox({ grants, policy: programsOnly() });
  const works = [
    'cat read/f files/f',
    'ls read list',
    'stat metadata/f',
    'echo y > write/f',
    'mkdir write/d; rmdir write/d',
  ];
  for (const line of works) expect(await sh(`cd ${root}; ${line}`), line).toMatchObject({ status: 0, refusals: [] });
  for (const line of ['cat list/f', 'cat metadata/f', 'ls metadata', 'cat write/f']) {
    expect((await sh(`cd ${root}; ${line}`)).refusals, line).toEqual([expect.stringContaining('[default-deny]')]);
  }
  for (const line of ['echo y > read/f', 'rm list/f', 'echo y > files/f']) {
    expect((await sh(`cd ${root}; ${line}`)).stderr, line).toContain('Read-only file system');
  }
  expect(readFileSync(join(root, 'write/f'), 'utf8')).toBe('y\n');
});

test('in the workspace a grant lifts the default deny, but no forbid', async () => {
  const source = scratch({ a: 'a', b: 'b' });
  const { sh, policy } = await testBox({
    workspace: { source, path: source },
    grants: { read: [source] },
    policy: programsOnly(forbid('no_b', 'b')),
  });
  expect((await sh('cat a b')).stdout).toBe('a');
  expect(onFiles(policy, source)).toEqual(['permit fs:read ./a enforcement:grant', 'deny fs:read ./b no_b']);
});

test('a denied path is refused in a grant and in the workspace, and its folder cannot be moved', async () => {
  const [source, shared] = [scratch({ 'in/denied': 'x' }), scratch({ 'in/denied': 'x' })];
  const { sh } = await testBox({
    workspace: { source, path: source },
    grants: { read: [shared], write: [shared], deny: [source, shared].map((dir) => join(dir, 'in/denied')) },
  });
  for (const dir of [source, shared]) {
    for (const line of ['cat in/denied', 'rm in/denied', 'mv in out']) {
      const { refusals } = await sh(`cd ${dir}; ${line}`);
      expect(refusals, line).toEqual([expect.stringContaining(`${dir}/in/denied' [policy: enforcement:deny-list]`)]);
    }
  }
});

test("in a denied folder no program starts, and only the gateway's files can be read", async () => {
  const dir = scratch({ 'state/ca.pem': 'authority' });
  cpSync('/bin/true', join(dir, 'state/program'), { dereference: true });
  const egress = { forwards: [], files: [join(dir, 'state/ca.pem')], env: {}, prepare: async () => {}, onRefusal() {} };
  const { sh } = await testBox({ egress, grants: { exec: [dir], deny: [join(dir, 'state')] } });
  expect(await sh(`cat ${dir}/state/ca.pem; ${dir}/state/program`)).toMatchObject({
    stdout: 'authority',
    status: 126,
    refusals: [expect.stringContaining("program' [policy: enforcement:deny-list]")],
  });
});
