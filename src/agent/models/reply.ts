import type { ContentBlockDelta, ModelStreamEvent } from '@strands-agents/sdk';
import { NO_TOKENS, type Tokens } from '../budget.ts';

/** The only key of a tool call's input when the model did not send a whole JSON object. */
export const UNREADABLE = 'unreadable_arguments';

/** Stands for a reply with nothing in it, which providers refuse to be sent back. */
export const NO_REPLY = '(no reply)';

export interface Block {
  tool?: { name: string; toolUseId: string };
  deltas: ContentBlockDelta[];
}

/** One whole reply of a model. */
export interface Reply {
  blocks: Block[];
  /** The SDK's stop reason, or `blocked` by a guardrail, or `cutOff` before its end. */
  stop: string;
  tokens: Tokens;
}

/**
 * Reads a stream to its end. A start closes the block before it: the SDK's OpenAI adapter sends every stop last, and
 * the SDK by itself would then keep only the last of several tool calls.
 */
export async function collectReply(events: AsyncIterable<ModelStreamEvent>): Promise<Reply> {
  const reply: Reply = { blocks: [], stop: '', tokens: NO_TOKENS };
  let blocked = false;
  let open: Block | null = null;
  for await (const event of events) {
    if (event.type === 'modelContentBlockStartEvent') {
      open = { deltas: [], ...(event.start && { tool: { name: event.start.name, toolUseId: event.start.toolUseId } }) };
      reply.blocks.push(open);
    } else if (event.type === 'modelContentBlockDeltaEvent') {
      if (!open) {
        open = { deltas: [] };
        reply.blocks.push(open);
      }
      open.deltas.push(event.delta);
    } else if (event.type === 'modelContentBlockStopEvent') open = null;
    else if (event.type === 'modelMessageStopEvent') reply.stop = event.stopReason;
    else if (event.type === 'modelRedactionEvent') blocked = true;
    else if (event.type === 'modelMetadataEvent' && event.usage) {
      const { inputTokens, outputTokens, cacheReadInputTokens = 0, cacheWriteInputTokens = 0 } = event.usage;
      reply.tokens = {
        input: inputTokens,
        output: outputTokens,
        cacheRead: cacheReadInputTokens,
        cacheWrite: cacheWriteInputTokens,
      };
    }
  }
  return blocked ? { ...reply, stop: 'blocked' } : reply;
}

const REFUSALS = ['blocked', 'contentFiltered', 'refusal'];
const UNFINISHED = ['maxTokens', 'malformedToolUse', 'malformedModelOutput'];

/** Makes a reply one that the loop can go on from, and that can be sent back to the provider. */
export function mended(reply: Reply): Reply {
  const refused = REFUSALS.includes(reply.stop);
  const blocks = reply.blocks
    .filter((block) => (block.tool ? !refused : !isUnsignedThinking(block)))
    .map((block) => (block.tool ? withReadableInput(block) : block));
  const calls = blocks.some((block) => block.tool);
  if (!calls && !textIn(blocks)) blocks.push({ deltas: [{ type: 'textDelta', text: NO_REPLY }] });
  const ordinary = calls ? 'toolUse' : UNFINISHED.includes(reply.stop) ? 'cutOff' : 'endTurn';
  return { ...reply, blocks, stop: refused ? reply.stop : ordinary };
}

export function textIn(blocks: readonly Block[]): string {
  const texts = blocks.map(({ deltas }) =>
    deltas.map((delta) => (delta.type === 'textDelta' ? delta.text : '')).join(''),
  );
  return texts.filter(Boolean).join('\n').trim();
}

export function charactersIn(blocks: readonly Block[]): number {
  const deltas = blocks.flatMap((block) => block.deltas);
  return deltas.reduce(
    (sum, delta) => sum + (('input' in delta ? delta.input : 'text' in delta && delta.text) || '').length,
    0,
  );
}

function isUnsignedThinking({ deltas }: Block): boolean {
  const thinking = deltas.filter((delta) => delta.type === 'reasoningContentDelta');
  return thinking.length > 0 && !thinking.some((delta) => delta.signature || delta.redactedContent);
}

function withReadableInput(block: Block): Block {
  const input = block.deltas.map((delta) => (delta.type === 'toolUseInputDelta' ? delta.input : '')).join('') || '{}';
  const readable = isJsonObject(input) ? input : JSON.stringify({ [UNREADABLE]: input.slice(0, 200).toWellFormed() });
  return { ...block, deltas: [{ type: 'toolUseInputDelta', input: readable }] };
}

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}

export function* eventsOf({ blocks, stop, tokens }: Reply): Generator<ModelStreamEvent> {
  yield { type: 'modelMessageStartEvent', role: 'assistant' };
  for (const { tool, deltas } of blocks) {
    yield { type: 'modelContentBlockStartEvent', ...(tool && { start: { type: 'toolUseStart', ...tool } }) };
    for (const delta of deltas) yield { type: 'modelContentBlockDeltaEvent', delta };
    yield { type: 'modelContentBlockStopEvent' };
  }
  yield { type: 'modelMessageStopEvent', stopReason: stop };
  const { input, output, cacheRead, cacheWrite } = tokens;
  yield {
    type: 'modelMetadataEvent',
    usage: {
      inputTokens: input,
      outputTokens: output,
      cacheReadInputTokens: cacheRead,
      cacheWriteInputTokens: cacheWrite,
      totalTokens: input + output + cacheRead + cacheWrite,
    },
  };
}
