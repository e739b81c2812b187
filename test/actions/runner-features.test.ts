import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { commentEvent } from '../support/actions/events.ts';
import { Run } from '../support/actions/run.ts';
import { lacks, scratch } from '../support/machine.ts';
import { startAnthropic } from '../support/models/anthropic.ts';
import { call, startBedrock } from '../support/models/bedrock.ts';
import { startOpenAi } from '../support/models/openai.ts';
import { listen } from '../support/models/turns.ts';
import { ROLE_ARN, startMoto } from '../support/moto.ts';
import { gitHubScene } from '../support/scene.ts';
import { startSts } from '../support/sts.ts';

/** Text that each optional SDK holds, and no other part of the bundle. */
const SDKS = {
  sts: 'AWSSecurityTokenServiceV20110615',
  s3: 'com.amazonaws.s3',
  secrets: 'com.amazonaws.secretsmanager',
  sqs: 'com.amazonaws.sqs',
  otlp: 'OTEL_EXPORTER_OTLP_HEADERS',
  anthropic: 'anthropic-version',
  openai: 'OpenAI-Organization',
};

const LIST_MODULES = `import { registerHooks } from 'node:module';
delete process.env.NODE_OPTIONS;
registerHooks({ load(url, context, next) { console.log('loaded', url); return next(url, context); } });`;

const TURNS = [call('shell', { command: 'cat README.md' }), { text: 'Done.' }];

/** Runs the built runner, and tells which of the optional SDKs it loaded. */
async function runBundle(inputs, env) {
  const { repo } = await gitHubScene({ files: { 'README.md': 'Hello\n' } });
  const run = new Run(repo, commentEvent(repo.openIssue({ title: 'Add paging' }).comment('/strands implement')));
  await run.action('action-input-parser');
  const preload = join(scratch({ 'list.mjs': LIST_MODULES }), 'list.mjs');
  const runner = await run.action('action-agent-runner', {
    inputs,
    env: { ...env, NODE_OPTIONS: `--import=${preload}` },
  });
  expect(runner.log).toContain('Outcome: completed');
  const code = [...runner.stdout.matchAll(/^loaded (file:.*)$/gm)]
    .map(([, url]) => readFileSync(fileURLToPath(url), 'utf8'))
    .join();
  return { ...runner, sdks: Object.keys(SDKS).filter((name) => code.includes(SDKS[name])) };
}

test.skipIf(lacks('bwrap')).each([
  ['Bedrock', '', startBedrock, []],
  ['Anthropic', 'anthropic:claude-opus-5', startAnthropic, ['anthropic']],
  ['OpenAI', 'openai:gpt-5', startOpenAi, ['openai']],
])(
  "the built runner works with %s's key alone, and loads no code for a feature that is off",
  async (_, model, start, sdks) => {
    const server = await start(TURNS);
    onTestFinished(server.close);
    const runner = await runBundle({ model }, { ...server.env, AWS_BEARER_TOKEN_BEDROCK: 'bedrock-key' });
    expect(JSON.stringify(server.requests[1].body)).toContain('Hello');
    expect(runner.sdks).toEqual(sdks);
  },
);

test.skipIf(lacks('bwrap', 'moto_server'))(
  'the built runner takes its bucket, queue and Langfuse keys from the secret, and logs none of them',
  async () => {
    const traces = [];
    const langfuse = await listen(
      createServer((request, response) => {
        traces.push(request.url);
        request.resume().on('end', () => response.end('{}'));
      }),
    );
    const [moto, sts, bedrock] = await Promise.all([startMoto(), startSts(), startBedrock(TURNS)]);
    onTestFinished(() => Promise.all([moto, sts, bedrock, langfuse].map((server) => server.close())));
    const [bucket, queue] = await Promise.all([moto.bucket('agent-sessions'), moto.queue('evals')]);
    const secret = {
      AGENT_SESSIONS_BUCKET: bucket.name,
      EVALS_SQS_QUEUE_ARN: queue.arn,
      LANGFUSE_HOST: langfuse.url,
      LANGFUSE_PUBLIC_KEY: 'pk-lf-public',
      LANGFUSE_SECRET_KEY: 'the-langfuse-secret',
    };
    const inputs = { aws_role_arn: ROLE_ARN, aws_secrets_manager_secret_id: await moto.secret('strands', secret) };

    const runner = await runBundle(inputs, { ...moto.env, ...sts.env, ...bedrock.env });

    expect(await bucket.keys()).toHaveLength(1);
    expect(await queue.messages()).toEqual([
      { session_id: 'acme_widgets:implementer-agent-tasks-1', eval_type: 'implementer' },
    ]);
    expect(traces).toContain('/api/public/otel/v1/traces');
    expect(runner.masks).toEqual(
      expect.arrayContaining([...Object.values(secret), ...sts.assumed.map(({ SecretAccessKey }) => SecretAccessKey)]),
    );
    expect(runner.sdks).toEqual(['sts', 's3', 'secrets', 'sqs', 'otlp']);
  },
);
