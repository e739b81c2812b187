import { expect, test } from 'vitest';
import { textOf } from '../../../task/scene.ts';
import { toolScene } from './scene.ts';

const step = (command, ...output) => [`##[group]Run ${command}`, 'env:', '  PREAMBLE: 1', '##[endgroup]', ...output];

const LOG = [
  ...step('npm ci', 'INSTALLED'),
  ...step('npm test', ...Array.from({ length: 20_000 }, (_, n) => `ok ${n}`), '\u001b[31mexpected 2, got 3\u001b[0m'),
  '##[error]Process completed with exit code 1.',
  ...Array(300).fill('CLEAN-UP'),
].join('\r\n');

async function failingScene() {
  const scene = await toolScene();
  const pull = scene.openPull();
  const commit = pull.headSha;
  scene.repo.check({ commit, name: 'test', log: LOG });
  scene.repo.check({ commit, name: 'lint', conclusion: 'success' });
  scene.repo.check({ commit, name: 'slow', conclusion: null });
  scene.repo.check({ commit, name: 'coverage', app: 'cover', summary: 'Down 2%' });
  scene.repo.status({ commit, context: 'legacy', state: 'error', description: 'Timed out' });
  for (const state of ['failure', 'success']) scene.repo.status({ commit, context: 'mended', state });
  return { ...scene, pull };
}

test('failed checks come as untrusted text, with the end of the failing step and not of the clean-up', async () => {
  const { toolsOn, pull } = await failingScene();
  const [counts, ...failures] = await (await toolsOn(pull))('get_failed_checks');
  const log = failures.find(({ text }) => text.startsWith('test: failure')).text;

  expect(counts).toContain('6, of which failed 3, still running 1.');
  expect(failures.map(({ trusted }) => trusted)).toEqual([false, false, false]);
  expect(log).toMatch(
    /^test: failure\n\$ npm test\nok 19882\n.*\nexpected 2, got 3\n##\[error\]Process completed with exit code 1\.$/s,
  );
  expect(textOf(failures)).toMatch(/coverage: failure\n.*Down 2%/s);
  expect(textOf(failures)).toContain('legacy: error\nTimed out');
  expect(textOf(failures)).not.toMatch(/INSTALLED|PREAMBLE|CLEAN-UP|mended/);
});

test('a scope that the job lacks turns off that one part, and is named', async () => {
  const { toolsOn, pull } = await failingScene();
  const text = textOf(await (await toolsOn(pull, { checks: 'read' }))('get_failed_checks', { pr_number: 1 }));

  expect(text).toMatch(/"statuses: read".*"actions: read".*test: failure/s);
  expect(text).not.toContain('expected 2');
});

test('of a failed matrix five logs are shown, and any other by name', async () => {
  const { repo, toolsOn, openPull } = await toolScene();
  const pull = openPull();
  for (let n = 1; n <= 7; n++) repo.check({ commit: pull.headSha, name: `node ${n}`, log: `log of ${n}\n` });
  const call = await toolsOn(pull);
  const shown = textOf(await call('get_failed_checks')).match(/(?<=log of )\d/g);
  const other = [...'1234567'].find((n) => !shown.includes(n));

  expect(shown).toHaveLength(5);
  expect(textOf(await call('get_failed_checks', { name: `node ${other}` }))).toContain(`log of ${other}`);
});
