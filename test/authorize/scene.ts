import { expect } from 'vitest';
import { Run } from '../support/actions/run.ts';
import { gitHubScene } from '../support/scene.ts';

/** A public repository whose `manual-approval` has a reviewer, and a way to run the built action on an event. */
export async function authScene(settings = {}) {
  const { github, repo } = await gitHubScene({ private: false, ...settings });
  repo.environments.set('manual-approval', { reviewers: ['ada'] });
  const authorize = (event, inputs = {}, job = {}) => {
    const defaults = { username: event.actor, 'allowed-roles': 'write,maintain,admin' };
    return new Run(repo, event).action('action-auth', { inputs: { ...defaults, ...inputs }, ...job });
  };
  return { github, repo, authorize };
}

/** A refusal is one message, a red step, and no environment for the next job to run in. */
export function expectRefusal(step, message) {
  expect(step.errors).toEqual([expect.stringMatching(message)]);
  expect(step.errors[0]).not.toMatch(/\n\s+at /);
  expect({ status: step.status, outputs: step.outputs }).toEqual({ status: 1, outputs: {} });
}
