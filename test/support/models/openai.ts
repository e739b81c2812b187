import { randomUUID } from 'node:crypto';
import { startEventStream } from './event-stream.ts';
import { inputOf, pieces, tokensIn } from './turns.ts';

const KEY = 'openai-key-for-tests';

/** OpenAI's Chat Completions API, streaming. A turn with `usage: null` reports none, as some compatible servers do. */
export async function startOpenAi(turns) {
  const api = {
    path: '/v1/chat/completions',
    authorised: (headers) => headers.authorization === `Bearer ${KEY}`,
    violationIn,
    errorBody: (status, message) => ({
      error: { message, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code: null },
    }),
    events,
  };
  const server = await startEventStream(api, turns);
  return { ...server, env: { OPENAI_BASE_URL: `${server.url}/v1`, OPENAI_API_KEY: KEY } };
}

function violationIn({ messages }) {
  const unanswered = new Set();
  for (const { role, tool_calls = [], tool_call_id } of [...messages, { role: 'end' }]) {
    if (role === 'tool' && !unanswered.delete(tool_call_id)) return 'A tool message must answer a preceding tool call.';
    if (role !== 'tool' && unanswered.size > 0) return `These tool calls have no tool message: ${[...unanswered]}.`;
    for (const { id } of tool_calls) unanswered.add(id);
    if (tool_calls.some(({ id }) => id.length > 40)) return 'A tool call id has at most 40 characters.';
  }
}

function* events(turn, body) {
  const head = { id: `chatcmpl-${randomUUID()}`, object: 'chat.completion.chunk', created: 0, model: body.model };
  const chunk = (delta, finish_reason = null) => [null, { ...head, choices: [{ index: 0, delta, finish_reason }] }];
  yield chunk({ role: 'assistant', content: '' });
  for (const content of pieces(turn.text ?? '')) yield chunk({ content });
  for (const [index, tool] of (turn.tools ?? []).entries()) {
    const id = `call_${randomUUID().slice(-12)}`;
    yield chunk({ tool_calls: [{ index, id, type: 'function', function: { name: tool.name, arguments: '' } }] });
    for (const piece of pieces(inputOf(tool))) yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  yield chunk({}, turn.stop ?? (turn.tools ? 'tool_calls' : 'stop'));
  if (body.stream_options?.include_usage && turn.usage !== null) {
    const usage = { prompt_tokens: tokensIn(JSON.stringify(body)), completion_tokens: 10, ...turn.usage };
    yield [
      null,
      { ...head, choices: [], usage: { ...usage, total_tokens: usage.prompt_tokens + usage.completion_tokens } },
    ];
  }
  yield [null, '[DONE]'];
}
