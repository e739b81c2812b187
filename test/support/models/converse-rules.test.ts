import { expect, test } from 'vitest';
import { violationIn } from './converse-rules.ts';

const user = (...content) => ({ role: 'user', content });
const assistant = (...content) => ({ role: 'assistant', content });
const hello = { text: 'Hello' };
const use = { toolUse: { toolUseId: 'a', name: 'shell', input: {} } };
const result = (...content) => ({ toolResult: { toolUseId: 'a', status: 'error', content } });
const point = { cachePoint: { type: 'default' } };
const thought = { reasoningContent: { reasoningText: { text: 'Hm.', signature: 'from elsewhere' } } };

test.each([
  ['must start with a user', [assistant(hello), user(hello)]],
  ['must alternate', [user(hello), user(hello)]],
  ['non-whitespace', [user({ text: ' \n' })]],
  ['non-whitespace', [user(hello), assistant(use), user(result({ text: '' }))]],
  ['cannot be empty', [user(hello), assistant(use), user(result())]],
  ['Expected toolResult', [user(hello), assistant(use), user(hello)]],
  ['Expected toolResult', [user(hello), assistant(hello), user(result(hello))]],
  ['Expected toolResult', [user(hello), assistant(use), user(result(hello), result(hello))]],
  ['in the same turn', [user(hello), assistant(use), user(result(hello), hello)]],
  ['maximum of 4', [user(hello, point, point, point, point, point)]],
  ['Invalid signature', [user(hello), assistant(thought, hello), user(hello)]],
])('the Bedrock stand-in refuses a request with "%s" (%#)', (message, messages) => {
  expect(violationIn({ messages, toolConfig: { tools: [] } })).toContain(message);
});
