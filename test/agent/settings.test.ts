import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseModelSpec } from '../../src/agent/models/spec.ts';
import { localSettings } from '../../src/agent/settings.ts';
import { UserError } from '../../src/errors.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { scratch } from '../support/machine.ts';
import { runWith, tool } from './scene.ts';

const settings = (options) => localSettings({ host: {}, secrets: new Secrets(), ...options });
const scripted = (text, options = {}) =>
  settings({ model: `script:${join(scratch({ 's.json': text }), 's.json')}`, ...options });
const refusal = async (promise) => {
  const error = await promise.then(
    () => null,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(UserError);
  return error.message;
};

const ECHO = { tools: [{ name: 'echo', input: { text: 'héllo' } }] };
const SCRIPT = JSON.stringify([{ text: 'Looking.', ...ECHO }, { text: 'Done.' }], null, 2);

describe('a script', () => {
  test.each([
    ['as it is', SCRIPT],
    ['with a BOM, CRLF and blank lines', `\ufeff\r\n${SCRIPT.replaceAll('\n', '\r\n')}\r\n\r\n`],
  ])('%s is replayed, and its tools really run', async (_, text) => {
    const result = await runWith(await scripted(text));
    expect(result).toMatchObject({
      outcome: 'completed',
      message: 'Done.',
      calls: [{ status: 'success', output: 'héllo' }],
    });
    expect(result.usage).toMatchObject({ turns: 2, input_tokens: 0, output_tokens: 0 });
  });

  test('that ends in a call ends the run, and says so', async () => {
    expect((await runWith(await scripted(JSON.stringify([ECHO])))).message).toBe('The script has no more turns.');
  });

  test('stops at --max-turns', async () => {
    const result = await runWith(await scripted(JSON.stringify([ECHO, ECHO, ECHO]), { maxTurns: '2' }));
    expect([result.outcome, result.calls.length]).toEqual(['limit_reached', 2]);
  });

  test('loses no turn to a summary', async () => {
    const turns = [...Array(30).fill(ECHO), { text: 'Done.' }];
    const result = await runWith(await scripted(JSON.stringify(turns)), {
      tools: [tool('echo', () => 'x'.repeat(29_000))],
    });
    expect([result.message, result.calls.length]).toEqual(['Done.', 30]);
  });

  test.each([
    ['', 'is not valid JSON'],
    ['[{"text": "a"},]', 'is not valid JSON'],
    ['{"text": "a"}', 'expected array'],
    ['[]', 'It has no turns'],
    ['[{}]', 'in turn 1: A turn needs'],
    ['[{"text": "a"}, {"tool": []}]', 'in turn 2: Unrecognized key: "tool"'],
    ['[{"tools": [{"input": {}}]}]', 'in turn 1, at tools[0].name'],
    [Buffer.from(`\ufeff${SCRIPT}`, 'utf16le'), 'save it as UTF-8'],
    [Buffer.from(SCRIPT, 'latin1'), 'save it as UTF-8'],
  ])('that is broken (%#) is refused with its name and the cause', async (text, cause) => {
    const message = await refusal(scripted(text));
    expect(message).toContain('s.json');
    expect(message).toContain(cause);
  });

  test('that is missing is refused with its name', async () => {
    expect(await refusal(settings({ model: 'script:no/such.json' }))).toContain(
      'The script no/such.json cannot be read',
    );
  });
});

describe('a model', () => {
  test.each([
    ['', 'bedrock', 'global.anthropic.claude-opus-5'],
    [' us.amazon.nova-pro-v1:0 ', 'bedrock', 'us.amazon.nova-pro-v1:0'],
    ['openai.gpt-oss-120b-1:0', 'bedrock', 'openai.gpt-oss-120b-1:0'],
    [
      'arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/a1',
      'bedrock',
      expect.stringMatching(/^arn:/),
    ],
    ['Anthropic: claude-opus-5', 'anthropic', 'claude-opus-5'],
    ['openai:qwen3:8b', 'openai', 'qwen3:8b'],
    ['script:my scripts/a.json', 'script', 'my scripts/a.json'],
  ])('"%s" is read as %s', (text, provider, id) => {
    expect(parseModelSpec('--model', text)).toEqual({ provider, id });
  });

  test.each(['gpt-5', 'gpt-4.1', 'claude-opus-5', 'antropic:claude', 'gemini:2.5', 'openai:', 'script:', 'two words'])(
    '"%s" is refused',
    async (model) => {
      expect(await refusal(settings({ model }))).toContain(`--model cannot be "${model}"`);
    },
  );

  test.each([
    ['anthropic:claude-opus-5', {}, 'needs ANTHROPIC_API_KEY'],
    ['openai:gpt-5', { OPENAI_API_KEY: ' ' }, 'needs OPENAI_API_KEY'],
    ['openai:gpt-5', { OPENAI_BASE_URL: 'localhost:8080' }, 'OPENAI_BASE_URL must be an address'],
  ])('%s with %j is refused by the name of the variable', async (model, host, message) => {
    expect(await refusal(settings({ model, host }))).toContain(message);
  });
});

test.each(['0', '-1', '1.5', 'ten', ''])('--max-turns "%s" is refused by name', async (maxTurns) => {
  expect(await refusal(settings({ maxTurns }))).toContain('--max-turns must be a whole number above 0');
});
