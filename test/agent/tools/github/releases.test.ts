import { expect, test } from 'vitest';
import { passageWith, textOf } from '../../../task/scene.ts';
import { toolScene } from './scene.ts';

/** #1 is in v1. Then come #2 (core), #3 (cli, by a stranger), the tag cli-v1, a direct commit, #4 (cli) and v2. */
async function releaseScene() {
  const scene = await toolScene();
  const { repo, openPull } = scene;
  const merge = (title, path, more = {}) =>
    openPull({ branch: title, title, files: { [path]: title }, ...more }).merge();
  merge('Old', 'core/old');
  repo.release({ tag: 'v1', name: 'First', body: 'The first notes' });
  merge('Core', 'core/new', { labels: ['feature'] });
  merge('Flag', 'cli/flag', { user: 'eve' });
  repo.tag('cli-v1');
  repo.commit({ message: 'Bump the version', files: { 'core/version': '2' } });
  merge('Colour', 'cli/colour');
  repo.tag('v2');
  const call = await scene.toolsOn(repo.openIssue());
  const numbers = async (input) =>
    textOf(await call('list_merged_pull_requests', input))
      .match(/^#\d+/gm)
      ?.sort();
  return { ...scene, call, numbers };
}

test('the pull requests merged between two refs are listed, and so are commits that came without one', async () => {
  const { call } = await releaseScene();
  const result = await call('list_merged_pull_requests', { from: 'v1', to: 'v2' });

  expect(result[0]).toMatch(/^From v1 to v2 \(\w+\): pull requests 3, commits without one 1\./);
  expect(passageWith(result, '#2')).toMatchObject({
    trusted: true,
    text: '#2 Core | @ada (admin) | feature\n#4 Colour | @ada (admin)',
  });
  expect(passageWith(result, '#3')).toMatchObject({ trusted: false, text: '#3 Flag | @eve' });
  expect(result.at(-1)).toMatch(/Bump the version$/);
});

test('a listed pull request reads the same as before, without another request to the API', async () => {
  const { github, call, numbers } = await releaseScene();
  const read = () => Promise.all(['get_pull_request', 'get_pr_files'].map((name) => call(name, { pr_number: 2 })));
  const before = await read();
  await numbers({ from: 'v1' });
  github.requests.length = 0;

  expect(await read()).toEqual(before);
  expect(github.requests).toEqual([]);
});

test('the range starts at the previous tag by default, and a tag prefix or a path narrows a monorepo', async () => {
  const { numbers } = await releaseScene();

  expect(await numbers({})).toEqual(['#4']);
  expect(await numbers({ tag_prefix: 'v' })).toEqual(['#2', '#3', '#4']);
  expect(await numbers({ from: 'v1', path: 'cli/' })).toEqual(['#3', '#4']);
  expect(await numbers({ to: 'v1' })).toEqual(['#1']);
});

test('pull requests that reached the range through another branch are listed, on a branch made during the run', async () => {
  const { repo, openPull, numbers } = await releaseScene();
  repo.commit({ branch: 'develop' });
  const pull = openPull({ base: 'develop' });
  pull.merge();
  repo.commit({ branch: 'release/3', from: 'v2', merge: 'develop' });

  expect(await numbers({ from: 'v2', to: 'release/3' })).toEqual([`#${pull.number}`]);
});

test('a ref that does not exist, an option and a reversed range are errors that say what to do', async () => {
  const { numbers } = await releaseScene();

  await expect(numbers({ from: 'v0.9' })).rejects.toThrow(
    'no tag, branch or commit "v0.9". The newest tags: v2, cli-v1, v1.',
  );
  await expect(numbers({ from: '--all' })).rejects.toThrow('no tag, branch or commit "--all"');
  await expect(numbers({ from: 'v2', to: 'v1' })).rejects.toThrow('v2 is newer than v1. Swap them.');
});

test("releases are listed, and one release's notes are read by its tag", async () => {
  const { call } = await releaseScene();

  expect(textOf(await call('get_releases'))).toMatch(/^v1 \d{4}-\d\d-\d\d First \| @ada \(admin\)$/m);
  expect((await call('get_releases', { tag: 'v1' }))[0].text).toBe('First\n\nThe first notes');
  await expect(call('get_releases', { tag: 'v2' })).rejects.toThrow('No published release has the tag v2');
});
