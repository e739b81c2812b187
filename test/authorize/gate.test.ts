import { expect, test } from 'vitest';
import { commentEvent } from '../support/actions/events.ts';
import { authScene, expectRefusal } from './scene.ts';

const GATE = 'manual-approval';

const strangersCommand = (repo) => commentEvent(repo.openIssue().comment('/strands implement', 'mallory'));

test('a stranger is sent to manual-approval when it has required reviewers', async () => {
  const { repo, authorize } = await authScene();

  const step = await authorize(strangersCommand(repo));

  expect(step).toMatchObject({ status: 0, outputs: { 'approval-env': GATE } });
  expect(step.log).toContain("waits for a maintainer's approval");
});

test.each([
  ['is missing', null, /does not exist/],
  ['has no rules', {}, /has no required reviewers/],
  ['has only a wait timer', { waitTimer: 30 }, /has no required reviewers/],
])('a stranger is refused when manual-approval %s', async (_, environment, message) => {
  const { repo, authorize } = await authScene();
  repo.environments = new Map(environment ? [[GATE, environment]] : []);

  const step = await authorize(strangersCommand(repo));

  expectRefusal(step, message);
  expect(step.errors[0]).toMatch(
    /^mallory has the role read.*Settings > Environments.*private repositories.*A maintainer can give the command instead/,
  );
});

test('a stranger is refused when the token cannot read the environment, and the scope is named', async () => {
  const { repo, authorize } = await authScene({ private: true });

  const step = await authorize(strangersCommand(repo), {}, { permissions: { contents: 'read' } });

  expectRefusal(step, /"actions: read"/);
});

test('a stranger is refused while GitHub fails to show the environment', async () => {
  const { github, repo, authorize } = await authScene();
  github.fail(/environments/, { status: 503, times: Infinity });

  expectRefusal(await authorize(strangersCommand(repo)), /did not show whether.*Run the workflow again/);
});

test('a maintainer needs no environment and no actions scope, and costs one request', async () => {
  const { github, repo, authorize } = await authScene({ private: true });
  repo.environments.clear();
  const event = commentEvent(repo.openIssue().comment('/strands'));

  const step = await authorize(event, { 'issue-id': '1' }, { permissions: { contents: 'read' } });

  expect(step.outputs['approval-env']).toBe('auto-approve');
  expect(github.requests).toHaveLength(1);
});
