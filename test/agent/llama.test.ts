import { describe, expect, test } from 'vitest';
import { probeModel } from '../../src/agent/probe.ts';
import { localSettings } from '../../src/agent/settings.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { lacks } from '../support/machine.ts';
import { startLlama } from '../support/models/llama.ts';
import { readRecords } from '../support/policy.ts';
import { runWith, tool } from './scene.ts';

const settingsFor = ({ env }, maxTurns) =>
  localSettings({ model: 'openai:tiny', maxTurns, host: env, secrets: new Secrets() });

describe.skipIf(lacks('llama-server'))('a real llama-server', () => {
  test('builds a grammar from all our tools, and calls one under it', async () => {
    const llama = await startLlama({ name: 'shell', arguments: { command: 'ls' } }, 16_384);
    const { provider } = await settingsFor(llama);
    const { tokens } = await probeModel({ provider, secrets: new Secrets(), signal: new AbortController().signal });
    expect(tokens).toMatchObject({ input: expect.toSatisfy((count) => count > 5000), output: 4 });
    expect(llama.log()).not.toMatch(/(failed to parse|error parsing) grammar/);
  });

  test('takes our requests to the Responses API too', async () => {
    const llama = await startLlama({ name: 'echo', arguments: { text: 'hello' } }, 4096);
    const settings = await settingsFor(llama, 2);
    const provider = async (...given) => {
      const connection = await settings.provider(...given);
      connection.adapt(Object.assign(new Error('Use /v1/responses.'), { status: 400 }));
      return connection;
    };
    const result = await runWith({ ...settings, provider });
    expect(result).toMatchObject({ outcome: 'limit_reached', calls: [{ output: 'hello' }, { output: 'hello' }] });
    result.policy.log.flush();
    expect(JSON.stringify(readRecords(result.policy.logFile))).toContain('/v1/responses');
  });

  test('takes our history, and a result that overflows its context costs a summary, not the run', async () => {
    const llama = await startLlama({ name: 'read', arguments: { text: 'a file' } }, 4096);
    const results = ['short', 'LONG '.repeat(1000), 'short again'];
    const read = tool('read', () => results.shift());
    const result = await runWith(await settingsFor(llama, 3), { tools: [read] });

    expect(result.message).toBe('The run stopped at its limit of 3 turns (max_turns).');
    expect(read.inputs).toEqual(Array(3).fill({ text: 'a file' }));
    expect(llama.log()).toContain('exceeds the available context size');
    expect(result.usage.cache_read_tokens).toBeGreaterThan(1000);
  });
});
