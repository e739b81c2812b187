import { PAUSE, type StoredMessage, type StoredText } from '../../formats/session.ts';

type StoredBlock = StoredMessage['content'][number];

const NO_RESULT = 'The run ended before this call gave a result. It may or may not have had its effect.';

/**
 * A stored history as every provider accepts it, ready for a user's message: roles alternate, no text is blank,
 * and each call has a unique id and exactly one result, in the next message.
 */
export function resumable(stored: readonly StoredMessage[]): StoredMessage[] {
  const history: StoredMessage[] = [];
  const ids = new Set<string>();
  const add = (role: StoredMessage['role'], content: StoredBlock[]) => {
    if (content.length === 0) return;
    const last = history.at(-1);
    if (last?.role === role && role === 'assistant') last.content.push(...content);
    else if (last?.role === role) history.push({ role: 'assistant', content: [{ text: PAUSE }] }, { role, content });
    else if (last || role === 'user') history.push({ role, content });
    else history.push({ role: 'user', content: [{ text: 'Begin.' }] }, { role, content });
  };

  for (const [index, { role, content }] of stored.entries()) {
    const texts = readable(content.filter((block) => 'text' in block));
    const calls = role === 'assistant' ? content.flatMap((block) => ('toolUse' in block ? [block.toolUse] : [])) : [];
    const results = stored[index + 1]?.content.flatMap((block) => ('toolResult' in block ? [block.toolResult] : []));
    const pairs = calls.map((call) => {
      let { toolUseId } = call;
      for (let n = ids.size; !/^[\w-]{1,40}$/.test(toolUseId) || ids.has(toolUseId); n++) toolUseId = `resumed_${n}`;
      ids.add(toolUseId);
      const result = results?.find((candidate) => candidate.toolUseId === call.toolUseId);
      const said = result ? readable(result.content) : [{ text: NO_RESULT }];
      return {
        toolUse: { ...call, toolUseId, name: sendableName(call.name) },
        toolResult: {
          toolUseId,
          status: result?.status ?? 'error',
          content: said.length > 0 ? said : [{ text: '(no output)' }],
        },
      };
    });
    add(role, [...texts, ...pairs.map(({ toolUse }) => ({ toolUse }))]);
    add(
      'user',
      pairs.map(({ toolResult }) => ({ toolResult })),
    );
  }
  if (history.at(-1)?.role === 'user') add('assistant', [{ text: PAUSE }]);
  return history;
}

/**
 * The history without its last calls and their results, if no reply has followed them; else null. A note takes their
 * place, or the model would make the same calls again.
 */
export function withoutLastTurn(history: readonly StoredMessage[]): StoredMessage[] | null {
  const isPause = (block: StoredBlock) => 'text' in block && block.text === PAUSE;
  const last = history.findLastIndex(({ role, content }) => role === 'assistant' && !content.every(isPause));
  const names = history[last]?.content.flatMap((block) => ('toolUse' in block ? block.toolUse.name : [])) ?? [];
  if (names.length === 0) return null;
  const text =
    `(I called ${names.join(', ')} here. The calls ran, but what came next was refused by the model or a guardrail, ` +
    'which ended the run, so that turn was dropped. Reading the same again may end the run again.)';
  return [...history.slice(0, last), { role: 'assistant', content: [{ text }] }];
}

/** A model may call a tool by a name that its provider refuses to be sent back. The replacement is the SDK's own. */
export function sendableName(name: string): string {
  return /^[\w-]{1,64}$/.test(name) ? name : 'INVALID_TOOL_NAME';
}

function readable(blocks: readonly StoredText[]): StoredText[] {
  return blocks.filter(({ text }) => text.trim()).map((block) => ({ ...block, text: block.text.toWellFormed() }));
}
