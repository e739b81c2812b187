import { chmodSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forbid, testBox } from '../support/box.ts';
import { scratch } from '../support/machine.ts';

test("the editor's writes make missing folders, keep the mode, and read back byte for byte", async () => {
  const { box, dir } = await testBox({ files: { 'run.sh': 'a longer text' } });
  const bytes = Buffer.from([0, 255, 13, 10]);
  chmodSync(join(dir, 'run.sh'), 0o755);
  for (const path of ['run.sh', 'new/deep/file', '-', '--help']) {
    await box.writeFile(path, bytes);
    expect(readFileSync(join(dir, path))).toEqual(bytes);
    expect(await box.readFile(path, 4)).toEqual(bytes);
  }
  for (const text of ['longer than it was', 'shorter', '', 'again']) {
    await box.writeFile('run.sh', Buffer.from(text));
    expect(readFileSync(join(dir, 'run.sh'), 'utf8')).toBe(text);
  }
  expect(statSync(join(dir, 'run.sh')).mode & 0o777).toBe(0o755);
});

test('a listing marks folders, and is null for what is no folder', async () => {
  const { box, dir } = await testBox({ files: { 'a\nb': '', '.hidden': '', 'src/main.c': '' } });
  expect((await box.list(dir)).sort()).toEqual(['.hidden', 'a\nb', 'src/']);
  expect(await box.list('src/main.c')).toBeNull();
  expect(await box.list('missing')).toBeNull();
});

test('a file that is missing, a folder or too large is an error that says so', async () => {
  const { box } = await testBox({ files: { 'src/main.c': '12345' } });
  await expect(box.readFile('missing', 9)).rejects.toThrow('missing: No such file or directory.');
  await expect(box.readFile('src', 9)).rejects.toThrow('src: Is a directory.');
  await expect(box.readFile('src/main.c', 4)).rejects.toThrow('src/main.c: It is larger than 4 bytes.');
  await expect(box.readFile('/dev/zero', 4)).rejects.toThrow('larger than 4 bytes');
  await expect(box.writeFile('/usr/new', Buffer.of(1))).rejects.toThrow('/usr/new: Read-only file system.');
});

test("the editor's access is decided, and a refusal is its error", async () => {
  const { box } = await testBox({
    files: { 'vault/a': '' },
    rules: forbid('no_vault', 'vault', ['fs:read', 'fs:write']),
  });
  await expect(box.list('vault')).rejects.toThrow(/^policy denied .*vault' \[policy: no_vault\]/);
  await expect(box.writeFile('vault/b/c', Buffer.of(1))).rejects.toThrow(/vault\/b' \[policy: no_vault\]/);
});

test('the editor cannot follow a link out of the box', async () => {
  const outside = join(scratch({ file: 'outside' }), 'file');
  const { box, dir } = await testBox();
  symlinkSync(outside, join(dir, 'link'));
  await expect(box.readFile('link', 100)).rejects.toThrow('No such file');
  await expect(box.writeFile('link', Buffer.of(1))).rejects.toThrow('No such file');
  expect(readFileSync(outside, 'utf8')).toBe('outside');
});
