import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { forbid, testBox } from '../support/box.ts';
import { testGateway } from '../support/gateway.ts';
import { lacks } from '../support/machine.ts';
import { webServer } from '../support/web.ts';

const vault = (count) => ({
  rules: forbid('no_vault', 'vault'),
  files: Object.fromEntries(Array.from({ length: count }, (_, index) => [`vault/${index}`, ''])),
});
const denial = (dir, name) =>
  `policy denied this operation on '${dir}/vault/${name}' [policy: no_vault]: Keep out of vault.`;

test("a refusal is written to the refused program's own standard error", async () => {
  const { sh, dir } = await testBox(vault(1));
  const { stdout, stderr } = await sh('LC_ALL=C cat vault/0 2> errors; cat errors');
  expect(stdout).toBe(`strands-shell: cat: ${denial(dir, 0)}\ncat: vault/0: Permission denied\n`);
  expect(stderr).toBe('');
});

test('a refusal reaches the result even when standard error is thrown away or closed', async () => {
  const { sh, dir } = await testBox(vault(2));
  const result = await sh('cat vault/0 2> /dev/null; cat vault/1 2>&-; true');
  expect(result).toMatchObject({ status: 0, stderr: '', refusals: [denial(dir, 0), denial(dir, 1)] });
});

test('a repeated refusal is told once, and logged each time', async () => {
  const { sh, dir, policy } = await testBox(vault(1));
  const { stderr, refusals } = await sh('cat vault/0 vault/0; cat vault/0');
  expect(refusals).toEqual([denial(dir, 0)]);
  expect(stderr.match(/policy denied/g)).toHaveLength(1);
  expect(policy.decisions().filter(({ verdict }) => verdict === 'deny')).toHaveLength(3);
});

test('past ten refusals under one rule the rest are counted', async () => {
  const { sh, dir } = await testBox(vault(200));
  const { stderr, refusals } = await sh('cat vault/{0..199}');
  const first = Array.from({ length: 10 }, (_, index) => denial(dir, index));
  expect(refusals).toEqual([...first, 'policy denied 190 more under [policy: no_vault].']);
  expect(stderr.match(/policy denied/g)).toHaveLength(10);
});

test('of two commands that overlap, only the refused one is told', async () => {
  const { box, sh, dir } = await testBox(vault(1));
  const other = await box.spawn({ argv: ['cat'] });
  expect((await sh('setsid --wait cat vault/0')).refusals).toEqual([denial(dir, 0)]);
  other.stdin.end();
  expect((await other.exited).refusals).toEqual([]);
  expect(await text(other.stderr)).toBe('');
});

test("a server's refusal is told to the command that is running at the time", async () => {
  const { sh, dir } = await testBox(vault(1));
  await sh('mkfifo request reply; { read < request; cat vault/0; echo > reply; } &');
  expect((await sh('echo > request; read < reply')).refusals).toEqual([denial(dir, 0)]);
});

test.skipIf(lacks('curl'))("the gateway's refusal reaches the result, though the client hides it", async () => {
  const [{ gateway, policy }, web] = [await testGateway({ rules: '' }), await webServer()];
  const { sh } = await testBox({ policy, egress: gateway.egress });
  expect(await sh(`curl --silent ${web.url}; curl --silent ${web.url}`)).toMatchObject({
    stdout: '',
    stderr: '',
    refusals: [expect.stringContaining(`'${web.authority}' [default-deny]`)],
  });
});
