import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { prepareBubblewrap } from '../../src/box/bubblewrap.ts';
import { UserError } from '../../src/errors.ts';
import { testBox } from '../support/box.ts';
import { findTool, keptLog, scratch } from '../support/machine.ts';

const RESTRICTED = 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted';

/**
 * A machine whose PATH holds only stand-ins. Its bwrap complains until `cure` has been run through sudo, and then is
 * the real one. Its sudo changes nothing outside this folder.
 */
function machine({ installed = true, complaint = RESTRICTED, cure = 'apparmor_parser', kind = 'github-hosted' } = {}) {
  const dir = scratch({
    package: `#!/bin/sh\n[ -e "\${0%/*}/cured" ] && exec ${findTool('bwrap')} "$@"\necho '${complaint}' >&2; exit 1`,
    sudo: `#!/bin/sh\ncd "\${0%/*}"; echo "$*" >> calls; /bin/cat >> input
      case "$*" in *apt-get*) /bin/ln -s package bwrap ;; *${cure}*) : > cured ;; *) echo refused >&2; exit 1 ;; esac`,
  });
  for (const name of ['package', 'sudo']) chmodSync(join(dir, name), 0o755);
  if (installed) symlinkSync('package', join(dir, 'bwrap'));
  const read = (name) => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : '');
  return { dir, read, host: { PATH: dir, RUNNER_ENVIRONMENT: kind }, log: keptLog(), repair: true };
}

test('where bubblewrap works, nothing is changed or said', async () => {
  const { read, dir, ...options } = machine({ installed: false });
  symlinkSync(findTool('bwrap'), join(dir, 'bwrap'));
  await prepareBubblewrap(options);
  expect([read('calls'), options.log.lines]).toEqual(['', []]);
});

test('on a hosted runner bubblewrap is installed and given an AppArmor profile of its own', async () => {
  const { read, dir, ...options } = machine({ installed: false });
  await prepareBubblewrap(options);
  expect(read('calls')).toMatch(
    /^--non-interactive sh -c apt-get install .*\n--non-interactive apparmor_parser --replace\n$/,
  );
  expect(read('input')).toContain(`"${dir}/bwrap" flags=(unconfined) {\n  userns,`);
});

test("Ubuntu's restriction is turned off only if the profile does not help", async () => {
  const { read, ...options } = machine({ cure: 'sysctl' });
  await prepareBubblewrap(options);
  expect(read('calls')).toMatch(/apparmor_parser.*\n.*kernel.apparmor_restrict_unprivileged_userns=0\n$/);
  expect(options.log.lines).toContainEqual(expect.stringMatching(/AppArmor profile failed: refused$/));
});

test.each([
  ['a self-hosted runner', { kind: 'self-hosted' }, true],
  ['a local run', {}, false],
])('%s is told the fix, and is not changed', async (_, settings, repair) => {
  const { read, ...options } = machine({ ...settings, installed: false });
  await expect(prepareBubblewrap({ ...options, repair })).rejects.toThrow(
    new UserError(
      'The box cannot start: bubblewrap (bwrap) is not installed. Install it, for example with `sudo apt-get install bubblewrap`.',
    ),
  );
  expect(read('calls')).toBe('');
});

test.each([
  [RESTRICTED, 'AppArmor restricts user namespaces'],
  ['bwrap: setting up uid map: Permission denied', 'AppArmor restricts user namespaces'],
  ['bwrap: Unknown option --disable-userns', 'bubblewrap 0.8 or later'],
  ['bwrap: Creating new namespace failed: Operation not permitted', 'Run the job outside a container'],
  ['bwrap: something new', 'docs/box.md'],
])('"%s" is an error that names the fix, from the probe and from a start', async (complaint, fix) => {
  const options = machine({ complaint, cure: 'nothing' });
  for (const attempt of [() => prepareBubblewrap(options), () => testBox({ host: options.host })]) {
    const error = await attempt().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toContain(`The box cannot start: ${complaint}. `);
    expect(error.message).toContain(fix);
  }
});

test('a port that cannot be forwarded is named', async () => {
  const forward = { port: 4000, socket: join(scratch({ socket: '' }), 'socket') };
  const egress = { forwards: [forward, forward], files: [], env: {}, prepare: async () => {}, onRefusal() {} };
  await expect(testBox({ egress })).rejects.toThrow(/listen on port 4000: Address in use\. Forward each port once/);
});

test('a box in which no command can run does not start, and leaves nothing behind', async () => {
  const [source, stateDir] = [scratch(), scratch()];
  chmodSync(source, 0o600);
  await expect(testBox({ workspace: { source, path: source }, stateDir })).rejects.toThrow(
    /^The box cannot start: .*Permission denied/,
  );
  expect(readdirSync(stateDir)).toEqual([]);
});
