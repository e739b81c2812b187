import { describe, expect, onTestFinished, test } from 'vitest';
import { localSettings } from '../../src/agent/settings.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { scratch } from '../support/machine.ts';
import { startAnthropic } from '../support/models/anthropic.ts';
import { call } from '../support/models/bedrock.ts';
import { startOpenAi } from '../support/models/openai.ts';
import { readRecords } from '../support/policy.ts';
import { bedrockScene, DONE, run, runWith, setEnv } from './scene.ts';

const NO_MODELS =
  '@id("no_models") @description("Not today.") forbid (principal, action, resource) when { context.run.origin == "model" };';

const served = (start) => async (turns) => {
  const server = await start(turns);
  onTestFinished(() => {
    server.close();
    expect(server.violations).toEqual([]);
  });
  return server;
};

const bedrock = async (turns) => {
  const server = await bedrockScene(turns);
  return { ...server, env: { AWS_BEARER_TOKEN_BEDROCK: 'bedrock-key-for-tests' } };
};

const PROVIDERS = {
  Bedrock: {
    start: bedrock,
    model: '',
    busy: 'ThrottlingException',
    down: 'InternalServerException',
    cut: 'max_tokens',
    tooLong: ['ValidationException', 'Input is too long for requested model.'],
  },
  Anthropic: {
    start: served(startAnthropic),
    model: 'anthropic:claude-opus-5',
    busy: 429,
    down: 529,
    cut: 'max_tokens',
    tooLong: [400, 'prompt is too long'],
  },
  OpenAI: {
    start: served(startOpenAi),
    model: 'openai:gpt-5',
    busy: 429,
    down: 500,
    cut: 'length',
    tooLong: [400, "This model's maximum context length is 8192 tokens."],
  },
};

async function runOn({ start, model }, turns, { host = {}, sessionDir = undefined, ...more } = {}) {
  const server = await start(turns);
  const secrets = new Secrets();
  const settings = await localSettings({ model, host: { ...server.env, ...host }, sessionDir, secrets });
  return { ...(await runWith(settings, { secrets, ...more })), server, requests: server.requests };
}

describe.each(Object.entries(PROVIDERS))('%s', (_, provider) => {
  test('runs every call of a turn, and keeps the text beside them', async () => {
    const tools = ['één', 'two 🙂'].map((text) => ({ name: 'echo', input: { text } }));
    const result = await runOn(provider, [{ thinking: 'Hm.', text: 'Looking.', tools }, DONE]);
    expect(result).toMatchObject({
      outcome: 'completed',
      message: 'Done.',
      calls: [{ output: 'één' }, { output: 'two 🙂' }],
    });
    expect(JSON.stringify(result.requests[1].body)).toContain('Looking.');
    expect(result.usage.output_tokens).toBeGreaterThan(0);
  });

  test('is retried when it is busy, fails inside the stream or drops the connection, and that costs no turn', async () => {
    const { busy, down } = provider;
    const faults = [{ error: busy }, { error: down }, { error: down, inStream: true }, { drop: true }];
    const result = await runOn(provider, [...faults, DONE]);
    expect(result).toMatchObject({ outcome: 'completed', message: 'Done.', usage: { turns: 1 } });
    expect(result.requests).toHaveLength(5);
  });

  test('gives up after eight attempts, and says so', async () => {
    const result = await runOn(provider, () => ({ error: provider.busy, message: 'Slow down' }));
    expect(result).toMatchObject({ outcome: 'failed', message: expect.stringMatching(/failed 8 times: .*Slow down/) });
    expect(result.requests).toHaveLength(8);
  });

  test('goes on after a call that is cut off', async () => {
    const result = await runOn(provider, [
      { tools: [{ name: 'echo', rawInput: '{"text": "ha' }], stop: provider.cut },
      DONE,
    ]);
    expect(result).toMatchObject({ outcome: 'completed', calls: [{ status: 'error' }] });
  });

  test('goes on from the task and its latest steps when the context overflows', async () => {
    const tooLong = { error: provider.tooLong[0], message: provider.tooLong[1] };
    const result = await runOn(provider, [call('echo', { text: 'a finding' }), tooLong, tooLong, DONE]);
    expect(result).toMatchObject({ outcome: 'completed', usage: { turns: 2 } });
    expect(JSON.stringify(result.requests.at(-1).body)).toMatch(/with cursors.*latest steps.*a finding/);
  });

  test('is decided and logged for each call, with the address and size really sent', async () => {
    const { policy, server, requests } = await runOn(provider, [DONE]);
    const decisions = policy.decisions();
    expect(decisions.map(({ verdict, action, rule }) => [verdict, action, rule])).toEqual([
      ['permit', 'net:connect', 'model'],
      ['permit', 'http:request', 'model'],
    ]);
    expect(JSON.stringify(readRecords(policy.logFile))).toContain(new URL(server.url).host);

    const bytes = Number(requests[0].headers['content-length']);
    const rules = `@id("size") forbid (principal, action == Box::Action::"http:request", resource) when { context.input.body_bytes == ${bytes} };`;
    expect((await runOn(provider, [DONE], { rules })).outcome).toBe('failed');
  });

  test('is not called when the policy forbids it', async () => {
    const result = await runOn(provider, [DONE], { rules: NO_MODELS });
    expect(result).toMatchObject({
      outcome: 'failed',
      requests: [],
      message: expect.stringMatching(/^The model was not called.*no_models.*Not today/s),
    });
  });

  test('stops waiting for a silent stream when the run is cancelled', async () => {
    const cancel = new AbortController();
    const hang = () => {
      setTimeout(() => cancel.abort(), 50);
      return { hang: true };
    };
    expect((await runOn(provider, [hang], { signal: cancel.signal })).message).toBe('The run was cancelled.');
  });

  test("resumes another provider's session", async () => {
    const sessionDir = scratch();
    await runOn(PROVIDERS.Bedrock, [{ thinking: 'Hm.', ...call('echo', { text: 'a finding' }) }, DONE], { sessionDir });
    const result = await runOn(provider, [DONE], { sessionDir });
    expect(result.outcome).toBe('completed');
    expect(JSON.stringify(result.requests[0].body)).toContain('a finding');
  });

  test('keeps its key out of tool results', async () => {
    const keys = 'bedrock-key-for-tests anthropic-key-for-tests openai-key-for-tests';
    const { calls } = await runOn(provider, [call('echo', { text: keys }), DONE]);
    expect(calls[0].output.match(/\[REDACTED\]/g)).toHaveLength(1);
  });
});

describe('Bedrock', () => {
  test('is asked for the default model with three cache points, adaptive thinking and the bearer token', async () => {
    const [{ modelId, body, headers }] = (await runOn(PROVIDERS.Bedrock, [DONE])).requests;
    expect(modelId).toBe('global.anthropic.claude-opus-5');
    expect(headers.authorization).toBe('Bearer bedrock-key-for-tests');
    expect(JSON.stringify(body).match(/cachePoint/g)).toHaveLength(3);
    expect(body).toMatchObject({
      additionalModelRequestFields: { thinking: { type: 'adaptive' } },
      inferenceConfig: { maxTokens: 32_000 },
    });
  });

  test.each(['us.amazon.nova-pro-v1:0', 'us.anthropic.claude-sonnet-4-20250514-v1:0'])(
    'does not ask %s for adaptive thinking',
    async (model) => {
      const [{ modelId, body }] = (await run([DONE], { model })).requests;
      expect(modelId).toBe(model);
      expect(body.additionalModelRequestFields).toBeUndefined();
    },
  );

  test('is retried when it throttles inside the stream, and the broken reply runs nothing', async () => {
    const result = await run([{ ...call('echo'), error: 'ThrottlingException', inStream: true }, DONE]);
    expect(result).toMatchObject({ outcome: 'completed', calls: [] });
  });

  test('waits longer before each retry', async () => {
    const cancel = new AbortController();
    const throttled = { error: 'ThrottlingException' };
    const { log } = await run([throttled, throttled, DONE], { retryMs: 600, signal: cancel.signal });
    expect(log.lines.map((line) => /again in (\d+) s/.exec(line)[1])).toEqual(['1', '2']);
  });

  test("is not retried when it refuses, and the message gives the fix without the account's number", async () => {
    const message = 'User: arn:aws:sts::123456789012:assumed-role/r/s is not authorized';
    const result = await run([{ error: 'AccessDeniedException', message }]);
    expect(result.message).toMatch(
      /sts::ACCOUNT:assumed-role.*bedrock:InvokeModelWithResponseStream on this model in us-west-2/,
    );
    expect(result.requests).toHaveLength(1);
  });

  test("signs with the user's own AWS credentials in a local run", async () => {
    const host = {
      AWS_ACCESS_KEY_ID: 'LOCALKEY',
      AWS_SECRET_ACCESS_KEY: 'local-secret',
      AWS_REGION: 'eu-west-1',
      AWS_PROFILE: undefined,
    };
    setEnv(host);
    const { requests } = await runOn({ start: bedrockScene }, [DONE], { host });
    expect(requests[0].headers.authorization).toMatch(/Credential=LOCALKEY\/\d+\/eu-west-1\/bedrock\//);
  });
});

describe('Anthropic', () => {
  test('is asked to cache, and its cached tokens are counted apart', async () => {
    const usage = { input_tokens: 5, cache_read_input_tokens: 700, cache_creation_input_tokens: 30, output_tokens: 9 };
    const result = await runOn(PROVIDERS.Anthropic, [{ ...DONE, usage }]);
    expect(JSON.stringify(result.requests[0].body).match(/cache_control/g)).toHaveLength(3);
    expect(result.usage).toMatchObject({
      input_tokens: 5,
      cache_read_tokens: 700,
      cache_write_tokens: 30,
      output_tokens: 9,
    });
  });

  test('is left alone for as long as retry-after says', async () => {
    const { log } = await runOn(PROVIDERS.Anthropic, [{ error: 429, headers: { 'retry-after': '1.1' } }, DONE]);
    expect(log.lines).toEqual([expect.stringContaining('again in 2 s')]);
  });

  test('refusing the key ends the run with the variable to check', async () => {
    const result = await runOn(PROVIDERS.Anthropic, [DONE], { host: { ANTHROPIC_API_KEY: 'a-wrong-key' } });
    expect(result.message).toMatch(/Check ANTHROPIC_API_KEY\.$/);
  });
});

describe('an OpenAI-compatible server', () => {
  test('does not have its cached tokens counted twice', async () => {
    const usage = { prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 900 } };
    expect((await runOn(PROVIDERS.OpenAI, [{ ...DONE, usage }])).usage).toMatchObject({
      input_tokens: 100,
      cache_read_tokens: 900,
    });
  });

  test('that reports no usage has it estimated', async () => {
    const { usage } = await runOn(PROVIDERS.OpenAI, [{ text: 'x'.repeat(400), usage: null }]);
    expect(usage.input_tokens).toBeGreaterThan(500);
    expect(usage.output_tokens).toBe(100);
  });

  test('that ends tool calls with "stop" has them run', async () => {
    const result = await runOn(PROVIDERS.OpenAI, [{ ...call('echo'), stop: 'stop' }, DONE]);
    expect(result).toMatchObject({ message: 'Done.', calls: [{ status: 'success' }] });
  });

  test('that is not listening fails at once, with the variable to check', async () => {
    const start = async () => {
      const server = await startOpenAi([]);
      server.close();
      return server;
    };
    const result = await runOn({ ...PROVIDERS.OpenAI, start }, []);
    expect(result.message).toMatch(/failed: .*ECONNREFUSED.*OPENAI_BASE_URL/);
  });
});
