import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { resumable } from '../../../src/agent/session/history.ts';
import { violationIn } from '../../support/models/converse-rules.ts';

const text = fc.record({ text: fc.constantFrom('', ' \n', 'words', 'half \ud83d') }, { noNullPrototype: true });
const toolUseId = fc.constantFrom('a', 'b', 'c', '', 'functions.shell:0', 'resumed_1');
const block = fc.oneof(
  text,
  fc.record({
    toolUse: fc.record({ toolUseId, name: fc.constantFrom('shell', 'no such/tool'), input: fc.constant({}) }),
  }),
  fc.record({
    toolResult: fc.record({
      toolUseId,
      status: fc.constantFrom('success', 'error'),
      content: fc.array(text, { maxLength: 2 }),
    }),
  }),
);
const history = fc.array(
  fc.record({ role: fc.constantFrom('user', 'assistant'), content: fc.array(block, { maxLength: 4 }) }),
  { maxLength: 8 },
);

test("any stored history is resumed as one that keeps Bedrock's rules, and is not changed by resuming it again", async () => {
  const property = fc.property(history, (stored) => {
    const resumed = resumable(stored);
    const messages = [...resumed, { role: 'user', content: [{ text: 'Go on.' }] }];
    expect(violationIn({ messages, toolConfig: { tools: [] } })).toBeUndefined();
    expect(resumable(resumed)).toEqual(resumed);
  });
  await fc.assert(property, { seed: 7, numRuns: 2000 });
});
