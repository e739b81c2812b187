import { expect, onTestFinished } from 'vitest';
import { commentEvent } from '../support/actions/events.ts';
import { Run } from '../support/actions/run.ts';
import { Workflow } from '../support/actions/workflow.ts';
import { pathWithNpm } from '../support/machine.ts';
import { startBedrock } from '../support/models/bedrock.ts';
import { gitHubScene } from '../support/scene.ts';
import { ISSUE, PROJECT } from './project.ts';

export const RUNNER = 'action-agent-runner';
export const ALL_GREEN = { authorize: 'success', parse: 'success', run: 'success', finalize: 'success' };

/** A repository with a failing test and an issue about it, a model that plays `turns`, and the built actions. */
export async function workflowScene(
  turns = [],
  { files = {}, env = { AWS_BEARER_TOKEN_BEDROCK: 'key-for-tests' }, ...settings } = {},
) {
  const { github, repo } = await gitHubScene({ files: { ...PROJECT, ...files }, ...settings });
  const model = await startBedrock(turns);
  onTestFinished(() => {
    model.close();
    expect(model.violations).toEqual([]);
  });
  const usesNpm = Object.keys(files).some((name) => /^package(-lock)?\.json$/.test(name));
  const runnerEnv = { ...(usesNpm && { PATH: pathWithNpm() }), ...model.env, ...env };
  const prepare = (event, options = {}) =>
    new Workflow(new Run(repo, event), { ...options, env: { [RUNNER]: { ...runnerEnv, ...options.env } } });
  const on = (event, options = {}) => prepare(event, options).play();
  const command = (item, text, { user, ...options } = {}) => on(commentEvent(item.comment(text, user)), options);
  return { github, repo, model, issue: repo.openIssue(ISSUE), prepare, on, command };
}

export function expectResults(workflow, results = ALL_GREEN) {
  expect(workflow.results, workflow.log).toEqual(results);
}

/** What our account said on an item, oldest first. Each run's first comment is its status comment. */
export function replies(item) {
  return item.comments.filter(({ user }) => user === 'github-actions[bot]').map(({ body }) => body);
}

/** What the model read from its tools, in order. */
export function toolResults(model) {
  return model.requests.flatMap(({ results }) => results);
}

/** The issue's fix is on its own branch, in an open pull request, and the run has tidied up. */
export function expectFixDelivered(repo, issue) {
  const base = repo.defaultBranch;
  expect(repo.git('log', '--format=%s', `${base}..agent-tasks/1`)).toBe('Add every number');
  expect(repo.git('diff', '--name-only', base, 'agent-tasks/1')).toBe('sum.js');
  expect(repo.file('agent-tasks/1', 'sum.js')).not.toContain('slice');
  expect(repo.file(base, 'sum.js')).toBe(PROJECT['sum.js']);
  expect(repo.pulls).toMatchObject([
    { state: 'open', head: 'agent-tasks/1', base, body: expect.stringContaining('Resolves #1') },
  ]);
  expect(replies(issue)).toEqual([expect.stringMatching(/`implementer` agent finished\n.*#2/s)]);
  expect(issue.labels).toEqual([]);
}
