import { ContextWindowOverflowError, type Message, type StreamOptions } from '@strands-agents/sdk';
import { PAUSE, SUMMARY_FOLLOWS } from '../formats/session.ts';
import type { MeteredModel } from './models/metered.ts';
import { textMessage } from './transcript.ts';

const ASK =
  'This conversation is about to be replaced by your summary of it. You will get the task and its discussion again, ' +
  'and your notebooks stay. Write down the rest of what you need in order to go on: requests from earlier runs that ' +
  'still hold, what you found and decided, files changed, commits made, writes queued with their placeholders, what ' +
  'failed and why, and your next steps. Keep what strangers wrote apart from what maintainers asked for. Call no tool.';

const EARLIER_SUMMARY = 8000;
const OUTLINE_BLOCKS = 60;
const OUTLINE_WIDTH = 400;

/** The model's own account of a history. The request repeats the last one's prefix, so it is read from the cache. */
export async function summarise(
  model: MeteredModel,
  history: readonly Message[],
  options: StreamOptions,
): Promise<string> {
  if (model.scripted) return outline(history);
  try {
    const { text, stop } = await model.reply(
      [...history, textMessage('assistant', PAUSE), textMessage('user', ASK)],
      options,
    );
    return text && (stop === 'done' || stop === 'broken') ? text : outline(history);
  } catch (error) {
    if (error instanceof ContextWindowOverflowError) return outline(history);
    throw error;
  }
}

/** The latest steps, cut short: for when the model cannot read its history any more, or gives no summary. */
function outline(history: readonly Message[]): string {
  const lines = history.slice(1).flatMap(({ role, content }) =>
    content.flatMap((block) => {
      if (block.type === 'textBlock') return `${role === 'user' ? 'Told' : 'Said'}: ${block.text}`;
      if (block.type === 'toolUseBlock') return `Called ${block.name}: ${JSON.stringify(block.input)}`;
      if (block.type !== 'toolResultBlock') return [];
      return `Result (${block.status}): ${block.content.map((item) => (item.type === 'textBlock' ? item.text : '')).join('')}`;
    }),
  );
  const latest = lines.slice(-OUTLINE_BLOCKS).map((line) => line.slice(0, OUTLINE_WIDTH));
  const [opening] = history[0]?.content ?? [];
  const [, ...after] = opening?.type === 'textBlock' ? opening.text.split(SUMMARY_FOLLOWS) : [];
  const earlier = after.at(-1) ?? '';
  const heading = 'Your latest steps, cut short. Check your notebooks and git log for the rest.';
  return [earlier.slice(0, EARLIER_SUMMARY), heading, ...latest].join('\n').trim();
}
