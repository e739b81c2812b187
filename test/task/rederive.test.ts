import { expect, test } from 'vitest';
import { rederiveTask } from '../../src/task/rederive.ts';
import { commentEvent, dispatchEvent, labelEvent } from '../support/actions/events.ts';
import { Run } from '../support/actions/run.ts';
import { commandScene } from './scene.ts';

const NOTHING = { version: 1, kind: 'none', repository: 'acme/widgets', run_id: '1', reason: 'Nothing' };

async function scene(options = undefined) {
  const made = await commandScene(options);
  const rederive = (event, claimed) =>
    rederiveTask({
      job: { ...new Run(made.repo, event).context, runId: claimed.run_id },
      github: made.reader(),
      claimed,
    });
  return { ...made, rederive };
}

test('an honest Task is derived again as it was, from a comment and from a dispatch', async () => {
  const { repo, taskOf, rederive } = await scene();
  const comment = commentEvent(repo.openIssue().comment('/strands implement'));
  const dispatch = dispatchEvent(repo, { issue_id: ' #1 ', command: 'refine', session_id: 'mine' });
  const tasks = [await taskOf(comment), await taskOf(dispatch, { issueId: '1', command: 'refine', sessionId: 'mine' })];

  expect([await rederive(comment, tasks[0]), await rederive(dispatch, tasks[1])]).toEqual(tasks);
});

test('nothing that a forged Task claims for a decision is believed', async () => {
  const { repo, taskOf, rederive, openPull } = await scene();
  const laxer = repo.head();
  repo.commit();
  const event = commentEvent(repo.openIssue({ user: 'eve', body: 'As it stood' }).comment('/strands refine', 'eve'));
  const honest = await taskOf(event);
  const admin = { login: 'eve', id: 1, role: 'admin' };
  const forged = {
    ...honest,
    actor: admin,
    agent: { name: 'implementer', writes: ['push'] },
    target: { ...honest.target, number: 99, author: admin, body: 'Other' },
    branch_name: 'release',
    cannot_push: null,
    config_commit: laxer,
    start_commit: openPull({ fork: 'eve' }).headSha,
    conversation: [],
    participants: ['some-org/everyone'],
    created_items: [99],
  };

  expect(await rederive(event, forged)).toEqual(honest);
  expect(await rederive(event, { ...NOTHING, run_id: honest.run_id })).toEqual(honest);
});

test.each([null, 'eve'])('a push during the run leaves the start commit as it was (fork: %s)', async (fork) => {
  const { taskOf, rederive, openPull } = await scene();
  const pull = openPull({ fork });
  const event = commentEvent(pull.comment('/strands'));
  const task = await taskOf(event);
  pull.from.commit({ branch: 'topic' });

  expect((await rederive(event, task)).start_commit).toBe(task.start_commit);
});

test("after a dispatch, a person's edit during the run can still be told from the body that the agent read", async () => {
  const { repo, taskOf, rederive } = await scene();
  const issue = repo.openIssue({ body: 'Before' });
  const event = dispatchEvent(repo, { issue_id: '1' });
  const task = await taskOf(event, { issueId: '1' });
  issue.edit({ body: 'After' });

  expect((await rederive(event, task)).target.body).toBe('Before');
});

test("a Task that rests on the parser's own inputs is refused, and the message asks for the digest", async () => {
  const { repo, taskOf, rederive } = await scene();
  const issue = repo.openIssue();
  const comment = commentEvent(issue.comment('/strands'));
  const task = await taskOf(comment);
  const cases = [
    [comment, { ...task, org_policy: 'permit (principal, action, resource);' }],
    [labelEvent(issue, 'strands'), task],
    [commentEvent(issue.comment('/strands', 'helper[bot]')), task],
    [commentEvent(issue.comment('Thanks')), task],
  ];

  for (const [event, claimed] of cases) await expect(rederive(event, claimed)).rejects.toThrow('task_digest');
});

test('an event with nothing to run gives an empty Task', async () => {
  const { repo, rederive } = await scene();
  const issue = repo.openIssue();

  for (const text of ['Thanks', '/strands help']) {
    expect((await rederive(commentEvent(issue.comment(text)), NOTHING)).kind).toBe('none');
  }
});
