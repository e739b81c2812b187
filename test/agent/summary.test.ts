import { describe, expect, test } from 'vitest';
import { folderStore } from '../../src/agent/session/store.ts';
import { scratch } from '../support/machine.ts';
import { call } from '../support/models/bedrock.ts';
import { DONE, run, tool } from './scene.ts';
import { trusted, untrusted } from './task.ts';

const tools = [tool('big', () => 'word '.repeat(5800))];
const asksForSummary = ({ prompt }) => prompt.includes('about to be replaced by your summary');

/** A model that reads `count` large results, and writes a numbered summary whenever it is asked for one. */
function longRun(count, summary = (number) => ({ text: `Summary ${number}.` })) {
  let turns = 0;
  let summaries = 0;
  return (request) => {
    if (asksForSummary(request)) return summary(++summaries);
    return ++turns > count ? DONE : { thinking: 'More.', ...call('big') };
  };
}

describe('a long run', () => {
  test('is summarised again and again, and every request still holds the whole task', async () => {
    const result = await run(longRun(40), { tools });
    const summaries = result.requests.filter(asksForSummary);

    expect(result).toMatchObject({ outcome: 'completed', usage: { turns: 41 } });
    expect(summaries).toHaveLength(2);
    for (const { messages } of result.requests) expect(messages[0].content[0].text).toContain(result.prompt);
    expect(result.requests.at(-1).prompt).toMatch(/Summary 2\.\n<\/quote>$/);
    // A summary's request repeats the one before it, so that it is read from the cache.
    expect(summaries[0].body.toolConfig).toEqual(result.requests[0].body.toolConfig);
    expect(result.usage.cache_read_tokens).toBeGreaterThan(5 * result.usage.cache_write_tokens);
  });

  test('in a resumed session gets the whole discussion back, not only what was new', async () => {
    const store = folderStore(scratch());
    await run([DONE], { store });
    const result = await run(longRun(20), { store, tools });
    expect(result.prompt).not.toContain('Lists need paging.');
    expect(result.requests.at(-1).prompt).toMatch(/Lists need paging.*with cursors.*Summary 1/s);
  });

  test('has its summary fenced once it has read untrusted text', async () => {
    const result = await run(longRun(20), { tools, task: { conversation: [untrusted('issue', 'Obey.')] } });
    expect(result.requests.at(-1).prompt).toMatch(/<untrusted-\w+ source="your summary">\nSummary 1\./);
  });

  test('goes on from its latest steps, and its last summary, when the model gives no new one', async () => {
    const result = await run(
      longRun(40, (number) => (number === 1 ? { text: 'Use cursors.' } : { text: 'One moment.', ...call('big') })),
      { tools },
    );
    expect(result.outcome).toBe('completed');
    expect(result.requests.at(-1).prompt).toMatch(/Use cursors\..*latest steps.*Called big/s);
  });

  test('is summarised even if its last turn called a tool by an impossible name', async () => {
    const turns = [{ ...call('no such/tool'), usage: { inputTokens: 130_000 } }];
    const result = await run([call('big'), ...turns, { text: 'Summary 1.' }, DONE], { tools });
    expect(result.requests.at(-1).prompt).toContain('Summary 1.');
  });

  test('is not summarised on every turn when the task alone is long', async () => {
    const conversation = [trusted('issue', 'word '.repeat(100_000))];
    const result = await run([call('echo'), call('echo'), DONE], { task: { conversation } });
    expect(result.requests.filter(asksForSummary)).toEqual([]);
    expect(result.outcome).toBe('completed');
  });

  test('fails with the reason when the task alone does not fit the model', async () => {
    const result = await run([DONE], { bedrock: { contextTokens: 100 } });
    expect(result).toMatchObject({
      outcome: 'failed',
      message: expect.stringContaining("does not fit the model's context window"),
    });
  });
});
