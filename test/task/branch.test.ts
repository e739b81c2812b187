import { describe, expect, test } from 'vitest';
import { commentEvent, dispatchEvent, pullRequestEvent } from '../support/actions/events.ts';
import { commandScene } from './scene.ts';

describe('on an issue', () => {
  test('the implementer gets a work branch cut from the default branch, whatever that is called', async () => {
    const { repo, command } = await commandScene({ defaultBranch: 'master' });

    expect(await command(repo.openIssue(), '/strands implement')).toMatchObject({
      branch_name: 'agent-tasks/1',
      session_id: 'implementer-agent-tasks-1',
      default_branch: 'master',
      base_branch: 'master',
      start_commit: repo.head('master'),
      cannot_push: null,
    });
  });

  test('a work branch that exists is carried on', async () => {
    const { repo, command } = await commandScene();
    const earlier = repo.commit({ branch: 'agent-tasks/1' });
    const task = await command(repo.openIssue(), '/strands implement');

    expect(task).toMatchObject({ start_commit: earlier, config_commit: repo.head() });
    expect(task.prompt).toContain('holds earlier work');
  });

  test('an agent that does not push reads the default branch, in a session named after the issue', async () => {
    const { repo, command } = await commandScene({ defaultBranch: 'trunk' });
    repo.commit({ branch: 'agent-tasks/1' });

    expect(await command(repo.openIssue(), '/strands bug verify')).toMatchObject({
      branch_name: 'trunk',
      start_commit: repo.head('trunk'),
      session_id: 'bug-verifier-1',
      cannot_push: 'The bug-verifier agent does not push.',
    });
  });

  test('a repository without a commit is refused, with the fix', async () => {
    const { repo, command } = await commandScene();
    repo.deleteBranch('main');

    await expect(command(repo.openIssue(), '/strands')).rejects.toThrow('make a first commit');
  });

  test('a given session id wins, and one that is not a line of text is refused', async () => {
    const { repo, taskOf } = await commandScene();
    const event = commentEvent(repo.openIssue().comment('/strands'));

    expect((await taskOf(event, { sessionId: 'Fix-v1.2' })).session_id).toBe('Fix-v1.2');
    await expect(taskOf(event, { sessionId: 'a\nb' })).rejects.toThrow('The session id must be one line');
  });
});

describe("on one of the repository's own pull requests", () => {
  test.each([
    ['agent-tasks/7', 'implementer-agent-tasks-7'],
    ['fix/#12', 'implementer-fix-#12'],
    ['feat/c++', 'implementer-feat-c++'],
    ['a,b', 'implementer-a,b'],
    ['100%/größe', 'implementer-100%-größe'],
  ])('the head branch %s is worked on, in the session %s', async (branch, session_id) => {
    const { repo, command, openPull } = await commandScene();

    expect(await command(openPull({ branch }), '/strands')).toMatchObject({
      branch_name: branch,
      session_id,
      start_commit: repo.head(branch),
      is_fork: false,
      head_repo: null,
      cannot_push: null,
    });
  });

  test('a command that waited while an earlier run pushed starts from the new head', async () => {
    const { repo, taskOf, openPull } = await commandScene();
    const pull = openPull();
    const [event, headCommit] = [commentEvent(pull.comment('/strands')), pull.headSha];
    const pushed = repo.commit({ branch: 'topic' });

    expect((await taskOf(event, { headCommit })).start_commit).toBe(pushed);
  });

  test('a merged one whose branch and base are gone is read from its last head, and nothing is pushed', async () => {
    const { repo, command, openPull } = await commandScene();
    repo.commit({ branch: 'release' });
    const pull = openPull({ base: 'release' });
    pull.merge();
    for (const branch of ['topic', 'release']) repo.deleteBranch(branch);
    const task = await command(pull, '/strands');

    expect(task).toMatchObject({ start_commit: pull.headSha, base_branch: 'main' });
    expect(task.cannot_push).toContain('merged');
    expect(task.prompt).toContain('No commit of this run will be pushed');
  });

  test('one whose head is the default branch is never pushed to', async () => {
    const { repo, command } = await commandScene();
    repo.setBranch('release', repo.head());
    repo.commit();
    const task = await command(repo.openPull({ head: 'main', base: 'release' }), '/strands');

    expect(task.cannot_push).toContain('default branch');
  });
});

describe("on a fork's pull request", () => {
  test("a branch named like the default branch is the fork's, and the agent knows that it cannot push", async () => {
    const { repo, command, openPull } = await commandScene();
    const pull = openPull({ fork: 'eve', branch: 'main' });
    const task = await command(pull, '/strands');

    expect(task).toMatchObject({ is_fork: true, head_repo: 'eve/widgets', start_commit: pull.headSha });
    expect(task.start_commit).not.toBe(repo.head('main'));
    expect(task.cannot_push).toContain('fork');
    expect(task.prompt).toContain('No commit of this run will be pushed');
  });

  test("two forks and a branch of ours that share a name have three sessions, and no fork's name is quoted", async () => {
    const { command, openPull } = await commandScene();
    const tasks = [];
    for (const fork of ['eve', 'bob', null])
      tasks.push(await command(openPull({ fork, branch: 'patch-1' }), '/strands'));

    expect(tasks.map((task) => task.session_id)).toEqual([
      'implementer-fork-1',
      'implementer-fork-2',
      'implementer-patch-1',
    ]);
    expect(tasks[0].prompt).not.toContain('patch-1');
  });

  test('a head that moved after the command stops the run', async () => {
    const { taskOf, openPull } = await commandScene();
    const pull = openPull({ fork: 'eve' });
    const event = commentEvent(pull.comment('/strands review'));
    pull.from.commit({ branch: 'topic' });

    await expect(taskOf(event)).rejects.toThrow('The head of #1 moved after the command was given');
  });

  test('a head that was pinned before it moved is the one that runs', async () => {
    const { taskOf, openPull } = await commandScene();
    const pull = openPull({ fork: 'eve' });
    const [comment, opened, headCommit] = [
      commentEvent(pull.comment('/strands')),
      pullRequestEvent(pull),
      pull.headSha,
    ];
    pull.from.commit({ branch: 'topic' });

    expect((await taskOf(comment, { headCommit })).start_commit).toBe(headCommit);
    expect((await taskOf(opened, { issueId: '1', command: 'review' })).start_commit).toBe(headCommit);
  });

  test('a fork that was deleted before the command is read from its last head', async () => {
    const { command, openPull } = await commandScene();
    const pull = openPull({ fork: 'eve' });
    pull.from.remove();
    pull.close();

    expect(await command(pull, '/strands')).toMatchObject({
      is_fork: true,
      head_repo: null,
      start_commit: pull.headSha,
    });
  });

  test('a fork that was pushed to and deleted after the command stops the run, until it is started by hand', async () => {
    const { repo, taskOf, openPull } = await commandScene();
    const pull = openPull({ fork: 'eve' });
    const event = commentEvent(pull.comment('/strands'));
    pull.from.commit({ branch: 'topic' });
    pull.from.remove();
    pull.close();

    await expect(taskOf(event)).rejects.toThrow('start the workflow by hand with issue_id 1');
    expect((await taskOf(dispatchEvent(repo, {}), { issueId: '1' })).start_commit).toBe(pull.headSha);
  });
});
