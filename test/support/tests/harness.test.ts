import { expect, test } from 'vitest';
import { commentEvent } from '../actions/events.ts';
import { Run } from '../actions/run.ts';
import { scratch } from '../machine.ts';
import { gitHubScene } from '../scene.ts';

async function runScene() {
  const { github, repo } = await gitHubScene();
  return { github, run: new Run(repo, commentEvent(repo.openIssue().comment('/strands'))) };
}

function actionOf(body) {
  return scratch({
    'action.yml': `inputs: { who: { default: "\${{ github.actor }}" } }\noutputs: { said: {} }\nruns: { main: main.mjs }`,
    'main.mjs': `import * as core from '${import.meta.resolve('@actions/core')}';\n${body}`,
  });
}

const UPLOAD = `
  const { default: client } = await import('${import.meta.resolve('@actions/artifact')}');
  (await import('node:fs')).writeFileSync('a.txt', process.env.GITHUB_RUN_ATTEMPT);
  await client.uploadArtifact('kept', ['a.txt'], '.');`;

test('a step gets its defaults, and its outputs and commands are read as the runner reads them', async () => {
  const { run } = await runScene();

  const step = await run.job().action(
    actionOf(`
      core.setOutput('said', core.getInput('who') + '\\nEOF');
      core.setSecret('hunter2');
      console.log('::stop-commands::abc\\n::error::inert hunter2\\n::abc::\\nand ##[error]obeyed');`),
  );

  expect(step.outputs).toEqual({ said: 'ada\nEOF' });
  expect(step.errors).toEqual(['obeyed']);
  expect(step.log).toContain('::error::inert ***');
});

test('a re-run of failed jobs meets the old artifact, and a re-run of all jobs does not', async () => {
  const { run } = await runScene();
  const upload = () => run.job().action(actionOf(UPLOAD));
  expect((await upload()).status).toBe(0);

  run.rerun('failed');
  expect((await upload()).log).toContain('(409)');

  run.rerun('all');
  await upload();
  expect(String((await run.artifacts.files('kept'))['a.txt'])).toBe('3');
});

test('only a job with id-token: write gets an identity', async () => {
  const { run } = await runScene();
  const action = actionOf(`await core.getIDToken('sts.amazonaws.com');`);

  const { job } = await run.job({ permissions: { 'id-token': 'write' } }).action(action);

  expect(JSON.parse(Buffer.from(job.idTokens[0].split('.')[1], 'base64url')).aud).toBe('sts.amazonaws.com');
  expect((await run.job().action(action)).log).toContain('ACTIONS_ID_TOKEN_REQUEST_URL');
});

test('a fault can kill the step that made the request', async () => {
  const { github, run } = await runScene();
  github.fail(1, { kill: true });

  const step = await run.job().action(actionOf('await fetch(process.env.GITHUB_API_URL + "/user");'));

  expect(step.signal).toBe('SIGKILL');
});
