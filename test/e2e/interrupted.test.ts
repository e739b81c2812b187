import { describe, expect, test } from 'vitest';
import { commentEvent } from '../support/actions/events.ts';
import { lacks } from '../support/machine.ts';
import { EDIT, fixTurns } from './project.ts';
import { ALL_GREEN, expectFixDelivered, expectResults, replies, workflowScene } from './scene.ts';

describe.skipIf(lacks('bwrap'))('an interrupted run', () => {
  test('that is cancelled delivers the work so far, marked unfinished, and loses its label', async () => {
    const { repo, issue, model, prepare } = await workflowScene();
    const workflow = prepare(commentEvent(issue.comment('/strands implement')));
    const cancel = () => {
      workflow.cancel();
      return { hang: true };
    };
    model.script([EDIT, cancel]);

    await workflow.play();

    expectResults(workflow, { ...ALL_GREEN, run: 'cancelled', finalize: 'failure' });
    expect(workflow.jobs.run.steps[0].signal).toBeNull();
    expect(repo.file('agent-tasks/1', 'sum.js')).not.toContain('slice');
    expect(replies(issue)).toEqual([expect.stringMatching(/Unfinished.*cancelled/s)]);
    expect(issue.labels).toEqual([]);
  });

  test('whose runner is killed says so, and a re-run of the failed jobs delivers once', async () => {
    const { github, repo, issue, model, command } = await workflowScene();
    const kill = async () => {
      await Promise.all([...github.steps].map((step) => step.kill()));
      return { hang: true };
    };
    model.script([EDIT, kill, ...fixTurns()]);

    const workflow = await command(issue, '/strands implement');

    expectResults(workflow, { ...ALL_GREEN, run: 'failure', finalize: 'failure' });
    expect(replies(issue)).toEqual([expect.stringContaining('❌')]);
    expect(issue.labels).toEqual([]);

    expectResults(await workflow.rerun('failed'));

    expectFixDelivered(repo, issue);
  });
});
