import { createServer } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { runnerScene } from '../actions/runner-scene.ts';
import { call } from '../support/models/bedrock.ts';
import { listen } from '../support/models/turns.ts';
import { DONE } from './scene.ts';

const KEYS = { langfuse_public_key: 'pk-lf-public', langfuse_secret_key: 'the-langfuse-secret' };
const env = { AWS_BEARER_TOKEN_BEDROCK: 'bedrock-key' };

/** Langfuse's OTLP endpoint. */
async function startLangfuse(status = 200) {
  const requests = [];
  const server = await listen(
    createServer(async (request, response) => {
      requests.push({ path: request.url, headers: request.headers, body: await readJson(request) });
      response.writeHead(status, { 'content-type': 'application/json' }).end('{}');
    }),
  );
  onTestFinished(server.close);
  const plain = (value) => value.arrayValue?.values.map(plain) ?? Object.values(value)[0];
  const spans = () =>
    requests
      .flatMap(({ body }) => body.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)))
      .map((span) => ({
        ...span,
        attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, plain(value)])),
      }));
  return { ...server, requests, spans };
}

test("a run's model and tool calls reach Langfuse as one trace, with its session, user and tags", async () => {
  const langfuse = await startLangfuse();
  const turns = [call('echo', { text: 'a finding' }), call('delegate', { tasks: ['Look'] }), DONE, DONE];
  const scene = await runnerScene({ ...KEYS, langfuse_host: `${langfuse.url}/` }, { env, turns });
  await scene.run();

  expect(langfuse.requests[0]).toMatchObject({
    path: '/api/public/otel/v1/traces',
    headers: {
      authorization: `Basic ${btoa('pk-lf-public:the-langfuse-secret')}`,
      'x-langfuse-ingestion-version': '4',
    },
  });
  const spans = langfuse.spans();
  const ofType = (type) => spans.filter(({ attributes }) => attributes['langfuse.observation.type'] === type);
  expect(ofType('generation')).toHaveLength(4);
  expect(ofType('tool').map(({ name }) => name)).toEqual(['execute_tool echo', 'execute_tool delegate']);
  expect(JSON.stringify(ofType('tool')[0].events)).toContain('a finding');
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  for (const { attributes } of spans) {
    expect(attributes).toMatchObject({
      'session.id': 'acme_widgets:implementer-agent-tasks-7',
      'user.id': 'ada',
      'langfuse.trace.tags': [
        'repo:acme/widgets',
        'workflow:Strands Command',
        `run:${scene.runId}`,
        'strands-github-agent',
      ],
    });
  }
});

test('no secret reaches a trace, even one that the model wrote', async () => {
  const langfuse = await startLangfuse();
  const said = `the-langfuse-secret\n${['AKIA', 'Q'.repeat(16)].join('')}`;
  const turns = [
    { text: said, ...call('echo', { text: said }) },
    call('the-langfuse-secret'),
    { error: 'ModelErrorException', message: said },
  ];
  await (await runnerScene({ ...KEYS, langfuse_host: langfuse.url }, { env, turns })).run();

  const sent = JSON.stringify(langfuse.requests.map(({ body }) => body));
  expect(sent).toContain('[REDACTED]');
  expect(sent).not.toMatch(/the-langfuse-secret|AKIAQ/);
});

test('Langfuse refusing the keys costs one warning, and not the run', async () => {
  const langfuse = await startLangfuse(401);
  const scene = await runnerScene({ ...KEYS, langfuse_host: langfuse.url }, { env, turns: [DONE] });
  expect((await scene.run()).outcome).toBe('completed');
  expect(scene.log.lines.filter((line) => line.includes('Traces did not reach Langfuse'))).toHaveLength(1);
});

test('with one key alone nothing is traced, and a warning says why', async () => {
  const langfuse = await startLangfuse();
  const scene = await runnerScene(
    { langfuse_public_key: 'pk-lf-public', langfuse_host: langfuse.url },
    { env, turns: [DONE] },
  );
  await scene.run();
  expect(langfuse.requests).toEqual([]);
  expect(scene.log.lines[0]).toContain('Tracing is off');
});
