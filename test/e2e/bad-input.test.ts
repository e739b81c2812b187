import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dispatchEvent } from '../support/actions/events.ts';
import { lacks, scratch } from '../support/machine.ts';
import { ROLE_ARN, startMoto } from '../support/moto.ts';
import { startSts } from '../support/sts.ts';
import { ALL_GREEN, expectResults, RUNNER, replies, workflowScene } from './scene.ts';

const withRole = { secrets: { AWS_ROLE_ARN: ROLE_ARN } };

/** One message with no stack trace, in the job's log and on the issue. No model call, and no label. */
async function expectStopped({ issue, model, command }, options, message) {
  const workflow = await command(issue, '/strands implement', options);

  expectResults(workflow, { ...ALL_GREEN, run: 'failure', finalize: 'failure' });
  expect(workflow.jobs.run.steps[0].errors).toEqual([expect.stringMatching(message)]);
  expect(workflow.log).not.toMatch(/^\s+at .*:\d+:\d+/m);
  expect(replies(issue).map((reply) => reply.replaceAll('\\', ''))).toEqual([expect.stringMatching(message)]);
  expect(model.requests).toEqual([]);
  expect(issue.labels).toEqual([]);
}

describe.skipIf(lacks('bwrap'))('a run is stopped before any model call, with the fix and no label left, by', () => {
  test('having neither a role nor a key', async () => {
    await expectStopped(await workflowScene([], { env: {} }), {}, /aws_role_arn/);
  });

  test('a role that AWS refuses', async () => {
    const sts = Object.assign(await startSts(), { refuse: 'AccessDenied' });
    onTestFinished(sts.close);

    await expectStopped(await workflowScene([], { env: sts.env }), withRole, /trust policy/);
  });

  test.skipIf(lacks('moto_server'))('a secret that is not JSON', async () => {
    const moto = await startMoto();
    onTestFinished(moto.close);
    const secrets = { ...withRole.secrets, AWS_SECRETS_MANAGER_SECRET_ID: await moto.secret('broken', 'bucket=x') };

    await expectStopped(await workflowScene([], { env: moto.env }), { secrets }, /secret.*JSON/s);
  });

  test('a policy that does not parse', async () => {
    const files = { '.github/strands/policy.cedar': '// Ours\npermit (principal, action resource);\n' };

    await expectStopped(await workflowScene([], { files }), {}, /policy\.cedar:2/);
  });

  test('a box that cannot start', async () => {
    const tools = scratch({
      bwrap: '#!/bin/sh\necho "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2\nexit 1\n',
    });
    chmodSync(join(tools, 'bwrap'), 0o755);

    await expectStopped(await workflowScene(), { env: { PATH: `${tools}:${process.env.PATH}` } }, /AppArmor/);
  });

  test('a limit that is not a number', async () => {
    await expectStopped(await workflowScene(), { inputs: { [RUNNER]: { max_turns: 'lots' } } }, /max_turns/);
  });
});

test('a dispatch with issue_id abc is refused by name, and touches nothing', async () => {
  const { github, repo, on } = await workflowScene();

  const workflow = await on(dispatchEvent(repo, { issue_id: 'abc' }));

  expectResults(workflow, { authorize: 'failure', parse: 'skipped', run: 'skipped', finalize: 'skipped' });
  expect(workflow.steps[0].errors).toEqual([expect.stringContaining('such as 12, not "abc"')]);
  expect(github.requests).toEqual([]);
});

test('/strands help is answered with no agent, and every job is green', async () => {
  const { issue, command } = await workflowScene([], { env: {} });

  expectResults(await command(issue, '/strands help'));

  expect(replies(issue)).toEqual([expect.stringContaining('`/strands implement`')]);
  expect(issue.events).toEqual([]);
});
