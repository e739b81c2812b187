import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { forbid } from '../../support/box.ts';
import { lacks } from '../../support/machine.ts';
import { BUILDS } from './builds.ts';

const CONTENT = 'the hidden content';
const FILES = { 'open.txt': 'open\n', 'config/hidden.txt': CONTENT, 'docs/fixed.txt': 'as it was\n' };
const RULES = [
  forbid('no_hidden', 'config/hidden.txt'),
  forbid('no_change', 'docs/fixed.txt', ['fs:write', 'fs:delete']),
  forbid('no_new', 'reserved/name', ['fs:write']),
].join('\n');

const python = (code) => `python3 -c 'import ctypes, os, socket, stat\n${code}'`;

describe.skipIf(lacks('python3')).each(BUILDS)('the %s supervisor', (_, testBox) => {
  const scene = () => testBox({ files: FILES, rules: RULES });
  const denial = (dir, path, rule) =>
    `policy denied this operation on '${dir}/${path}' [policy: ${rule}]: Keep out of ${path}.`;

  test('cat, grep -r, Python, Node, tar and the editor are each refused a forbidden file under its rule', async () => {
    const { box, sh, dir, policy } = await scene();
    const refusal = denial(dir, 'config/hidden.txt', 'no_hidden');
    const lines = [
      'cat config/hidden.txt',
      'grep -r content .',
      python('print(open("config/hidden.txt").read())'),
      `node -p 'fs.readFileSync("config/hidden.txt", "utf8")'`,
      'tar -c config',
    ];
    for (const line of lines) {
      const { status, stdout, stderr, refusals } = await sh(line);
      expect(status, line).not.toBe(0);
      expect(stdout, line).not.toContain(CONTENT);
      expect(stderr, line).toContain(refusal);
      expect(refusals, line).toEqual([refusal]);
    }
    await expect(box.readFile(join(dir, 'config/hidden.txt'), 100)).rejects.toThrow(refusal);
    const logged = { verdict: 'deny', action: 'fs:read', resource: `${dir}/config/hidden.txt`, rule: 'no_hidden' };
    expect(policy.decisions().filter(({ verdict }) => verdict === 'deny')).toEqual(Array(6).fill(logged));
  });

  test('no other name for a forbidden file gets round its rule', async () => {
    const { sh, dir } = await scene();
    const lines = [
      'cat config/../config/./hidden.txt',
      'ln -s config/hidden.txt alias && cat alias',
      'ln -s "$PWD/config" /tmp/folder && cat /tmp/folder/hidden.txt',
      'ln config/hidden.txt twin && cat twin',
      'cat /proc/self/cwd/config/hidden.txt',
      'cat "/proc/thread-self/root$PWD/config/hidden.txt"',
      'cat /dev/fd/5/hidden.txt 5< config',
      'mv config/hidden.txt moved && cat moved',
      'mv config moved && cat moved/hidden.txt',
      python('print(open("/proc/self/fd/%d" % os.open("config/hidden.txt", os.O_PATH)).read())'),
      python(
        'os.mkdir("e"); ctypes.CDLL(None).renameat2(-100, b"e", -100, b"config", 2); print(open("e/hidden.txt").read())',
      ),
    ];
    for (const line of lines) {
      const { stdout, refusals } = await sh(line);
      expect(stdout, line).toBe('');
      expect(refusals, line).toEqual([denial(dir, 'config/hidden.txt', 'no_hidden')]);
    }
  });

  test('a descriptor that holds a link is no folder to start a path from', async () => {
    const { sh } = await scene();
    const { stderr } = await sh(
      python('os.symlink("config", "l"); os.open("hidden.txt", 0, dir_fd=os.open("l", os.O_PATH | os.O_NOFOLLOW))'),
    );
    expect(stderr).toContain('NotADirectoryError');
  });

  test('a forbidden file stays shut after it is deleted, though a descriptor still points to it', async () => {
    const { sh, dir } = await testBox({ files: { '.env': CONTENT }, preexistingUntracked: (path) => path === '.env' });
    const { stdout, stderr } = await sh(
      python('held = os.open(".env", os.O_PATH); os.remove(".env"); print(open("/dev/fd/%d" % held).read())'),
    );
    expect(existsSync(join(dir, '.env'))).toBe(false);
    expect(stdout).toBe('');
    expect(stderr).toContain('PermissionError');
  });

  test('every way to change a protected file is refused, and the file stays as it was', async () => {
    const { sh, dir } = await scene();
    const file = join(dir, 'docs/fixed.txt');
    const before = statSync(file);
    const calls = [
      'open(f, "a")',
      'os.open(f, os.O_RDONLY | os.O_TRUNC)',
      'os.truncate(f, 0)',
      'os.chmod(f, 0o777)',
      'os.fchmod(os.open(f, 0), 0o777)',
      'os.chown(f, -1, -1)',
      'os.utime(f, (1, 1))',
      'os.utime(os.open(f, 0))',
      'os.setxattr(f, "user.a", b"b")',
      'os.setxattr(os.open(f, 0), "user.a", b"b")',
      'os.removexattr(f, "user.a")',
      'os.remove(f)',
      'os.link(f, "twin")',
      'os.rename("open.txt", f)',
    ];
    for (const call of calls) {
      const { stderr, refusals } = await sh(python(`f = "docs/fixed.txt"; ${call}`));
      expect(stderr, call).toContain('PermissionError');
      expect(refusals, call).toEqual([denial(dir, 'docs/fixed.txt', 'no_change')]);
    }
    expect(readFileSync(file, 'utf8')).toBe('as it was\n');
    expect(statSync(file).ctimeMs).toBe(before.ctimeMs);
  });

  test('nothing of any kind can be made at a protected name, not even by renaming a folder onto its parent', async () => {
    const { sh, dir } = await scene();
    await sh('mkdir reserved staged && touch staged/name');
    const calls = [
      'open(f, "x")',
      'os.open(f, os.O_RDONLY | os.O_CREAT)',
      'os.mkdir(f)',
      'os.mkfifo(f)',
      'os.symlink("../open.txt", f)',
      'os.link("open.txt", f)',
      'socket.socket(socket.AF_UNIX).bind(f)',
      'os.symlink(f, "dangling"); open("dangling", "w")',
      'os.link("/dev/fd/%d" % os.open(".", os.O_TMPFILE | os.O_RDWR), f, src_dir_fd=0)',
      'os.rename("staged", "reserved")',
    ];
    for (const call of calls) {
      const { refusals } = await sh(python(`f = "reserved/name"; ${call}`));
      expect(refusals, call).toEqual([denial(dir, 'reserved/name', 'no_new')]);
    }
    expect(readdirSync(join(dir, 'reserved'))).toEqual([]);
  });

  test('what may not be deleted can be moved only to where it still may not', async () => {
    const { sh, dir } = await testBox({
      files: { 'all/kept/a': '' },
      rules: forbid('keep', 'all/kept', ['fs:delete']),
    });
    expect(await sh('mv all/kept/a all/kept/b')).toMatchObject({ status: 0, refusals: [] });
    expect((await sh('mv all moved')).refusals).toEqual([denial(dir, 'all/kept', 'keep')]);
    expect((await sh('mv all/kept/b b')).refusals).toEqual([expect.stringContaining("kept/b' [policy: keep]")]);
  });

  test('a supervisor that is short of descriptors refuses, and never takes a file for one with no path', async () => {
    const { sh, dir } = await scene();
    const { stdout } = await sh(
      python(`import resource
held = os.open("config/hidden.txt", os.O_PATH); most = resource.getrlimit(7)[1]; outcomes = set()
for limit in range(6, 40):
  resource.prlimit(1, 7, (limit, most))
  try: os.link("/dev/fd/%d" % held, "twin", src_dir_fd=0)
  except OSError as error: outcomes.add(error.strerror)
  resource.prlimit(1, 7, (most, most))
print(sorted(outcomes))`),
    );
    expect(stdout).toContain("'Permission denied'");
    expect(stdout).toMatch(/Too many open files|No such file/);
    expect(existsSync(join(dir, 'twin'))).toBe(false);
  });

  test('the workspace cannot be carried off by renaming a folder above it', async () => {
    const source = (await scene()).dir;
    const { sh } = await testBox({ workspace: { source, path: '/tmp/above/project' } });
    const { status, refusals } = await sh('mv /tmp/above /tmp/elsewhere');
    expect(status).toBe(1);
    expect(refusals).toEqual([expect.stringContaining("'/tmp/above/project' [policy: enforcement:mount-point]")]);
  });

  test('a name that is not UTF-8 works, and is decided like any other', async () => {
    const { sh } = await testBox({ rules: forbid('no_vault', 'vault'), files: { 'vault/a': '' } });
    const { stdout, refusals } = await sh(
      `n=$'\\xff\\n'; echo a > "$n"; cat "$n"; echo b > "vault/$n"; cat "vault/$n"`,
    );
    expect(stdout).toBe('a\n');
    expect(refusals).toEqual([expect.stringContaining("vault/\ufffd\\n' [policy: no_vault]")]);
  });

  test('looking for a forbidden file that is not there raises no refusal', async () => {
    const { sh } = await testBox({ rules: forbid('no_hidden', 'hidden.txt') });
    expect(await sh('cat hidden.txt')).toMatchObject({ stderr: expect.stringContaining('No such file'), refusals: [] });
  });

  test('the supervisor opens nothing of its own for a program, and a program cannot change its tag', async () => {
    const { sh } = await scene();
    const lines = [
      'cat /proc/1/maps',
      'ls /proc/2/fd',
      'cd /proc/1 && cat task/1/maps',
      'cat /proc/1/task/1/../../../version',
      'ln -s /proc/1/task own && cat own/1/maps',
      'ulimit -S -x 5',
    ];
    for (const line of lines) {
      expect(await sh(line), line).toMatchObject({ stdout: '', stderr: expect.stringMatching(/denied|not permitted/) });
    }
  });

  test('the calls that would open a file without a trap are off', async () => {
    const { sh } = await scene();
    // io_uring_setup, openat2 and setxattrat have these numbers on every architecture.
    const { stdout } = await sh(
      python(
        'c = ctypes.CDLL(None, use_errno=True)\nfor n in 425, 437, 463: c.syscall(n, 0, 0, 0, 0); print(os.strerror(ctypes.get_errno()))',
      ),
    );
    expect(stdout).toBe('Function not implemented\n'.repeat(3));
  });
});
