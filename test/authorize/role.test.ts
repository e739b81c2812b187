import { expect, test } from 'vitest';
import { commentEvent, dispatchEvent, pullRequestEvent } from '../support/actions/events.ts';
import { authScene, expectRefusal } from './scene.ts';

const PERMISSION = 'GET /repos/{owner}/{repo}/collaborators/{username}/permission';

const commandBy = (repo, login) => commentEvent(repo.openIssue().comment('/strands', login));

test.each([
  ['write', 'write,maintain,admin', 'auto-approve'],
  ['write', 'Write, Admin', 'auto-approve'],
  ['admin', 'write\r\nadmin\r\n', 'auto-approve'],
  ['triage', 'triage', 'auto-approve'],
  ['triage', 'write,maintain,admin', 'manual-approval'],
  ['triage', 'read', 'manual-approval'],
  ['maintain', 'write', 'manual-approval'],
  ['read', 'write,maintain,admin', 'manual-approval'],
  ['none', 'none', 'manual-approval'],
])('the role %s with allowed-roles %j gives %s', async (role, allowed, environment) => {
  const { repo, authorize } = await authScene({ roles: { bo: role } });

  const step = await authorize(commandBy(repo, 'bo'), { 'allowed-roles': allowed });

  expect(step.outputs['approval-env']).toBe(environment);
});

test.each([
  ['write', 'write', 'auto-approve'],
  ['write', 'release crew', 'auto-approve'],
  ['maintain', 'maintain', 'auto-approve'],
  ['triage', 'triage', 'auto-approve'],
  ['write', 'triage,maintain,admin', 'manual-approval'],
  ['read', 'write', 'manual-approval'],
])('a custom role built on %s with allowed-roles %j gives %s', async (base, allowed, environment) => {
  const { repo, authorize } = await authScene({ roles: { bo: { name: 'Release Crew', base } } });

  const step = await authorize(commandBy(repo, 'bo'), { 'allowed-roles': allowed });

  expect(step.outputs['approval-env']).toBe(environment);
});

test.each([404, 403, 500])(
  'a role look-up that keeps answering %i approves nobody, not even an admin',
  async (status) => {
    const { github, repo, authorize } = await authScene();
    github.fail(PERMISSION, { status, times: Infinity });

    const step = await authorize(commandBy(repo, 'ada'));

    expect(step).toMatchObject({ status: 0, outputs: { 'approval-env': 'manual-approval' } });
    expect(step.log).toContain('GitHub did not give the role of ada');
  },
);

test('a role look-up that fails once is tried again', async () => {
  const { github, repo, authorize } = await authScene();
  github.fail(PERMISSION, { drop: true });

  expect((await authorize(commandBy(repo, 'ada'))).outputs['approval-env']).toBe('auto-approve');
});

test.each([
  ['renovate[bot]', '', 'manual-approval'],
  ['renovate[bot]', 'dependabot[bot], Renovate[bot]', 'auto-approve'],
  ['renovate[bot]', 'renovate', 'auto-approve'],
  ['renovate[bot]', 'my-renovate[bot]', 'manual-approval'],
  ['Copilot', 'copilot', 'auto-approve'],
  ['renovate', 'renovate[bot], renovate', 'manual-approval'],
])('only a listed bot is approved: %s with allowed-bots %j gives %s', async (login, bots, environment) => {
  const { repo, authorize } = await authScene();

  const step = await authorize(commandBy(repo, login), { 'allowed-bots': bots });

  expect(step.outputs['approval-env']).toBe(environment);
});

test('the placeholder "invalid" is nobody, whatever role an account of that name has', async () => {
  const { repo, authorize } = await authScene({ roles: { invalid: 'admin' } });

  const step = await authorize(commandBy(repo, 'bo'), { username: 'invalid' });

  expect(step.outputs['approval-env']).toBe('manual-approval');
});

test('skip-check approves without a user, a role list or a request', async () => {
  const { github, repo, authorize } = await authScene();

  const step = await authorize(dispatchEvent(repo, {}), { 'skip-check': 'True', username: '', 'allowed-roles': '' });

  expect(step.outputs).toEqual({ 'approval-env': 'auto-approve', 'head-sha': '', 'head-repo': '', 'head-ref': '' });
  expect(github.requests).toEqual([]);
});

test("a draft's own events need approval, and a maintainer's review comment on it does not", async () => {
  const { repo, authorize } = await authScene();
  repo.commit({ branch: 'topic' });
  const pull = repo.openPull({ head: 'topic', draft: true });
  const comment = pull.reviewComment({ path: 'notes.txt', line: 1, body: '/strands fix this' });

  expect((await authorize(pullRequestEvent(pull))).outputs['approval-env']).toBe('manual-approval');
  expect((await authorize(commentEvent(comment))).outputs['approval-env']).toBe('auto-approve');
});

test.each([
  [{ username: ' ' }, /username is empty/],
  [{ 'allowed-roles': ' , ' }, /allowed-roles is empty/],
  [{ 'skip-check': 'yes' }, /skip-check must be true or false/],
  [{ 'issue-id': 'abc' }, /issue-id must be the number of an issue/],
  [{ 'github-token': '' }, /github-token is empty/],
])('the inputs %j are refused by name, and no environment is given', async (inputs, message) => {
  const { repo, authorize } = await authScene();

  expectRefusal(await authorize(commandBy(repo, 'ada'), inputs), message);
});
