import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { mirrorBroughtIn } from '../../src/run/lock-files.ts';
import { checkout, runScript, shell } from '../support/local-run.ts';
import { lacks, pathWithNpm, scratch } from '../support/machine.ts';
import { packageRegistry } from '../support/registry.ts';

/** What npm uses when nothing is configured. */
const PUBLIC = execFileSync('npm', ['config', 'get', 'registry', '--userconfig=/none/a', '--globalconfig=/none/b'], {
  cwd: '/',
  env: { PATH: process.env.PATH },
  encoding: 'utf8',
}).trim();

async function lockAfterInstall({ npmrc = '', files = (_mirror) => ({}) }) {
  const { npmUrl } = await packageRegistry({ npm: { adder: { 'index.js': '' } }, ownDownloads: true });
  const repository = checkout({ 'package.json': '{}', '.gitignore': 'node_modules', ...files(npmUrl) });
  const install = 'npm install adder && git add -A && git commit -qm "Add adder"';
  const again =
    'rm package-lock.json && git checkout -q . && npm ci --cache /tmp/cold >/dev/null && git status -s && ls node_modules';
  const run = await runScript(repository, [shell(install), shell(again)], {
    env: { PATH: pathWithNpm(), HOME: scratch({ '.npmrc': `registry=${npmUrl}\n${npmrc}` }) },
  });
  expect(run).toMatchObject({ status: 0, outputs: [expect.any(String), 'adder'] });
  const lock = JSON.parse(repository.git('show', 'agent-tasks/1:package-lock.json'));
  return lock.packages['node_modules/adder'].resolved?.replace(npmUrl, 'MIRROR/');
}

test.skipIf(lacks('bwrap')).each([
  ['names the public registry', {}, `${PUBLIC}adder/-/adder-1.0.0.tgz`],
  ['names none if the job tells npm so', { npmrc: 'omit-lockfile-registry-resolved=true' }, undefined],
  [
    "names the mirror if the repository's own do",
    { files: (mirror) => ({ 'web/package-lock.json': `{ "resolved": "${mirror}a/-/a-1.0.0.tgz" }` }) },
    'MIRROR/adder/-/adder-1.0.0.tgz',
  ],
])("after an install through a company's mirror, npm's lock file %s, and installs", async (_, scene, address) => {
  expect(await lockAfterInstall(scene)).toBe(address);
});

test("a mirror's address is found in another lock file only if it is new there", () => {
  const mirror = { kind: 'python', url: 'https://mirror.test/pypi/simple/', publicUrl: 'https://pypi.org/simple/' };
  const after = 'url = "https://mirror.test/pypi/files/a.whl"';
  const found = (path, before) => mirrorBroughtIn({ path, before, after }, [mirror]);
  expect([found('api/uv.lock', ''), found('uv.lock', after), found('README.md', '')]).toEqual([
    mirror,
    undefined,
    undefined,
  ]);
});
