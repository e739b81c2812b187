import { expect, onTestFinished, test } from 'vitest';
import { lacks, ROOT, writeFiles } from '../support/machine.ts';
import { call } from '../support/models/bedrock.ts';
import { ROLE_ARN } from '../support/moto.ts';
import { startSts } from '../support/sts.ts';
import { shell } from './project.ts';
import { expectResults, RUNNER, toolResults, workflowScene } from './scene.ts';

/** The canaries, and the shapes of the job's own tokens and AWS keys. The pattern does not match its own text. */
const SECRET = 'canar[y]-|ghs_[0-9a-f]{36}|eyJhbGciO[i]|(secret|session)-[0-9a-f]{8}-';

test.skipIf(lacks('bwrap'))("no secret of the job's can be found from inside the box", async () => {
  const sts = await startSts();
  onTestFinished(sts.close);
  const env = { ...sts.env, DEPLOY_KEY: 'canary-variable', NODE_AUTH_TOKEN: 'canary-npm', GH_TOKEN: 'canary-gh' };
  const { issue, model, command } = await workflowScene([], { env });
  const beforeJob = (id, job) => {
    if (id !== 'run') return;
    writeFiles(job.env.HOME, {
      '.aws/credentials': 'canary-aws',
      '.config/gh/hosts.yml': 'canary-hosts',
      '.netrc': 'canary-netrc',
    });
    writeFiles(job.temp, { 'git-credentials.config': 'canary-checkout' });
    writeFiles(job.workspace, { '.env': 'KEY=canary-dotenv' });
    // Only names of files are printed, so the redaction of tool results cannot hide a find.
    const places = `/proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc /run /var /tmp /dev/shm ~ ${job.env.HOME}`;
    // This checkout may lie in one of those places. Its tools are on PATH, and hold this file's text.
    const files = `find -H ${places} -path '${ROOT}' -prune -o -type f -print0 2>/dev/null`;
    model.script([
      shell(
        `env > /tmp/variables; echo "canar"y-planted > /tmp/planted; ${files} | xargs -0 grep -lasE '${SECRET}' | sort -u`,
      ),
      call('str_replace_based_edit_tool', { command: 'view', path: `${job.env.HOME}/.aws/credentials` }),
      shell('echo "$GITHUB_WRITE $SESSION_ID"'),
      { text: 'Nothing to do.' },
    ]);
  };

  const inputs = { [RUNNER]: { langfuse_secret_key: 'canary-input' } };
  const workflow = await command(issue, '/strands', { secrets: { AWS_ROLE_ARN: ROLE_ARN }, inputs, beforeJob });

  expectResults(workflow);
  const [search, view, variables] = toolResults(model);
  expect(search.text.match(/^\/.*/gm)).toEqual(['/tmp/planted']);
  expect(view.status).toBe('error');
  expect(variables.text).toContain('false refiner-1');

  const { job } = workflow.jobs.run.steps[0];
  const [{ SecretAccessKey, SessionToken }] = sts.assumed;
  for (const secret of [job.token, job.runtimeToken, ...job.idTokens, SecretAccessKey, SessionToken]) {
    expect(secret).toMatch(new RegExp(SECRET));
  }
  const artifacts = await Promise.all(job.run.artifacts.names().map((name) => job.run.artifacts.files(name)));
  const published = [
    ...model.requests.map(({ body }) => JSON.stringify(body)),
    ...workflow.steps.flatMap(({ log, summary }) => [log, summary]),
    ...artifacts.flatMap(Object.values),
    ...issue.comments.map(({ body }) => body),
  ];
  expect(published.join('\n').match(new RegExp(`.{0,80}(${SECRET}).{0,80}`, 'g'))).toBeNull();
});
