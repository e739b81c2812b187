import { expect, test } from 'vitest';
import { Git } from '../../../src/git/git.ts';
import { scratch, writeFiles } from '../machine.ts';
import { gitHubScene } from '../scene.ts';

const WORKFLOW = '.github/workflows/ci.yml';

async function cloneScene(permissions = { contents: 'write' }) {
  const { github, repo } = await gitHubScene({ files: { [WORKFLOW]: 'on: push\n' } });
  const remote = { url: repo.url, token: github.token(permissions) };
  const git = new Git(scratch(), process.env);
  await git.run(['clone', repo.url, '.'], { remote });
  const push = async (branch, files) => {
    writeFiles(git.dir, files);
    await git.run(['add', '-A']);
    await git.run(['commit', '-m', 'Change']);
    return git.run(['push', 'origin', `HEAD:${branch}`], { remote });
  };
  return { repo, git, remote, push };
}

test('a push lands, moves its pull request, and shows in the activity', async () => {
  const { repo, push } = await cloneScene();
  await push('refs/heads/topic', { 'a.txt': 'one' });
  const pull = repo.openPull({ head: 'topic' });

  await push('refs/heads/topic', { 'a.txt': 'two' });

  expect(repo.file('refs/pull/1/head', 'a.txt')).toBe('two');
  expect(repo.activity.at(-1)).toMatchObject({ after: pull.headSha, user: 'github-actions[bot]' });
});

test('a push is refused in the words that GitHub uses', async () => {
  const { repo, push } = await cloneScene();
  repo.protectedBranches.add('main');

  await expect(push('main', { 'a.txt': 'a' })).rejects.toThrow(/GH006.*\(protected branch hook declined\)/s);
  await expect(push('refs/pull/1/head', { 'b.txt': 'b' })).rejects.toThrow('deny updating a hidden ref');
  await expect(push('refs/heads/topic', { [WORKFLOW]: 'on: fork\n' })).rejects.toThrow(
    `(refusing to allow a GitHub App to create or update workflow \`${WORKFLOW}\` without \`workflows\` permission)`,
  );
  expect(repo.branch('topic')).toBeNull();
});

test('a token with the workflows permission may push a workflow, and a read-only token nothing', async () => {
  const app = await cloneScene({ contents: 'write', workflows: 'write' });
  await app.push('main', { [WORKFLOW]: 'on: fork\n' });
  expect(app.repo.file('main', WORKFLOW)).toBe('on: fork\n');

  const reader = await cloneScene({ contents: 'read' });
  await expect(reader.push('main', { 'a.txt': 'a' })).rejects.toThrow('403');
});

test("a deleted fork's commit can still be fetched by its id, without its blobs", async () => {
  const { repo, git, remote } = await cloneScene({ contents: 'read' });
  const fork = repo.fork('bo');
  const commit = fork.commit({ files: { 'new.txt': 'new' } });
  repo.openPull({ from: fork, head: 'main' });
  fork.remove();

  await git.run(['fetch', '--filter=blob:none', 'origin', commit], { remote });

  expect(await git.run(['rev-list', '--objects', '--missing=print', commit])).toMatch(/^\?/m);
});
