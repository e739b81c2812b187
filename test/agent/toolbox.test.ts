import { describe, expect, test } from 'vitest';
import { ToolFailure } from '../../src/agent/tool.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { call } from '../support/models/bedrock.ts';
import { DONE, run, tool } from './scene.ts';

const forbid = (name) =>
  `@id("no_${name}") @description("Not this one.") forbid (principal, action == Box::Action::"tool:call", resource) when { context.input.tool == "${name}" };`;
const toolDecisions = ({ policy }) =>
  policy
    .decisions()
    .filter(({ action }) => action === 'tool:call')
    .map(({ verdict, rule }) => `${verdict} ${rule}`);

describe('a tool call', () => {
  test('is decided and logged', async () => {
    expect(toolDecisions(await run([call('echo'), call('notebook', { mode: 'list' }), DONE]))).toEqual([
      'permit tools',
      'permit tools',
    ]);
  });

  test.each([
    ['a value of the wrong type', { input: { text: 7 } }, /expected string.*at text/s],
    ['an unknown key', { input: { txet: 'a' } }, /Unrecognized key: "txet"/],
    ['a list for its arguments', { rawInput: '["a"]' }, /not a whole JSON object/],
    ['broken JSON', { rawInput: '{text: a}' }, /not a whole JSON object/],
  ])('with %s does not run, and the model reads why', async (_, given, why) => {
    const echo = tool('echo');
    const result = await run([{ tools: [{ name: 'echo', ...given }] }, DONE], { tools: [echo] });
    expect(echo.inputs).toEqual([]);
    expect(result.requests[1].results).toEqual([{ status: 'error', text: expect.stringMatching(why) }]);
    expect(toolDecisions(result)).toEqual(['deny <invalid-arguments>']);
  });

  test('that the policy forbids does not run, and the model reads the rule', async () => {
    const echo = tool('echo');
    const result = await run([call('echo'), call('echo', { text: 7 }), DONE], { tools: [echo], rules: forbid('echo') });
    expect(echo.inputs).toEqual([]);
    for (const { output } of result.calls) expect(output).toMatch(/no_echo.*Not this one/s);
    expect(toolDecisions(result)).toEqual(['deny no_echo', 'deny no_echo']);
  });

  test('of a forbidden handoff does not end the run', async () => {
    const result = await run([call('handoff_to_user', { message: 'Bye' }), DONE], { rules: forbid('handoff_to_user') });
    expect(result.outcome).toBe('completed');
  });

  test.each(['bash', 'no such/tool', 'constructor'])(
    'of the unknown tool "%s" is an error that lists the tools',
    async (name) => {
      const result = await run([call(name), { text: 'And', stop: 'max_tokens' }, DONE]);
      expect(result.outcome).toBe('completed');
      expect(result.calls).toEqual([
        { name, input: {}, status: 'error', output: expect.stringContaining('The tools are: echo, notebook') },
      ]);
      expect(toolDecisions(result)).toEqual(['deny <unknown-tool>']);
    },
  );

  test('of an unlisted tool runs, though the model was not told of it', async () => {
    const result = await run([call('hidden'), DONE], { tools: [tool('hidden', undefined, { unlisted: true })] });
    expect(result.requests[0].tools).not.toContain('hidden');
    expect(result.calls[0].status).toBe('success');
  });

  test('that throws gives an error result, and the run goes on', async () => {
    const broken = tool('broken', () => Promise.reject(new Error('No such file.')));
    const result = await run([call('broken'), DONE], { tools: [broken] });
    expect(result.requests[1].results).toEqual([{ status: 'error', text: 'No such file.' }]);
  });

  test.each([[''], [' \n\t'], [[]], ['half \ud83d pair']])(
    'that gives %j is still a result that Bedrock takes',
    async (output) => {
      const result = await run([call('odd'), DONE], { tools: [tool('odd', () => output)] });
      expect(result.outcome).toBe('completed');
    },
  );

  test("is described to the model by the tool's own JSON Schema, if it has one", async () => {
    const jsonSchema = { type: 'object', properties: { text: { type: 'string', 'x-kind': 'mine' } } };
    const { requests } = await run([DONE], { tools: [tool('echo', undefined, { jsonSchema })] });
    expect(requests[0].body.toolConfig.tools[0].toolSpec.inputSchema.json).toEqual(jsonSchema);
  });
});

test('a secret reaches neither the model, the progress nor the last message', async () => {
  const secret = 'hunter2-is-the-password';
  const secrets = new Secrets();
  secrets.add(secret);
  const tools = [
    tool('leak', () => `key=${secret}`),
    tool('fail', () => Promise.reject(new ToolFailure([{ source: secret, trusted: false, text: secret }]))),
  ];
  const leaked = await run([call('leak'), call('fail'), DONE], {
    tools,
    secrets,
    task: { system_prompt: `Use ${secret}`, prompt: secret },
  });
  expect(leaked.calls[0].output).toBe('key=[REDACTED]');
  expect(JSON.stringify(leaked.requests)).not.toContain(secret);

  const said = await run([{ text: secret, ...call('echo', { text: secret }) }, { text: `It is ${secret}` }], {
    secrets,
  });
  expect(said.message).toBe('It is [REDACTED]');
  expect(JSON.stringify(said.progress)).not.toContain(secret);
});
