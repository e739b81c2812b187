import { describe, expect, test } from 'vitest';
import { folderStore } from '../../src/agent/session/store.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { scratch } from '../support/machine.ts';
import { call } from '../support/models/bedrock.ts';
import { DONE, run, tool } from './scene.ts';

const LOG = Array.from({ length: 5000 }, (_, line) => `line ${line} of the log`).join('\n');
const referenceIn = (text) => /reference "(\w+)"/.exec(text)[1];
const retrieve =
  (more) =>
  ({ messages }) =>
    call('retrieve_offloaded_content', {
      reference: referenceIn(messages[2].content[0].toolResult.content[0].text),
      ...more,
    });
const long = (output = LOG) => [tool('long', () => output)];

describe('an oversized result', () => {
  test('is shown by its two ends, and can be read back whole, in parts', async () => {
    const offsets = [0, 24_000, 48_000, 72_000, 96_000];
    const { calls } = await run([call('long'), ...offsets.map((offset) => retrieve({ offset })), DONE], {
      tools: long(),
    });
    const [preview, ...parts] = calls.map(({ output }) => output);

    expect(preview.length).toBeLessThan(8500);
    expect(preview).toMatch(/^line 0 of.*left out.*line 4999 of the log$/s);
    expect(parts[0]).toContain('Continue with offset 24000');
    expect(parts.map((part) => part.replace(/\n\n\[Characters.*\]$/, '')).join('')).toBe(LOG);
  });

  test('can be searched, for text and not for a pattern', async () => {
    const turns = [
      call('long'),
      retrieve({ search: 'LINE 2500 ' }),
      retrieve({ search: 'line .*' }),
      retrieve({ search: 'log' }),
      DONE,
    ];
    const { calls } = await run(turns, { tools: long() });
    expect(calls[1].output).toMatch(
      new RegExp(`^${LOG.indexOf('line 2500 ')}: line 2500 of the log\n\n\\[Matches: 1\\.`),
    );
    expect(calls[2].output).toContain('Matches: 0.');
    expect(calls[3].output).toMatch(/Matches: 5000\..*: 60\./);
  });

  test('taints the run when its untrusted middle is read, and that part is fenced', async () => {
    const output = ['a'.repeat(20_000), { source: 'a stranger', trusted: false, text: 'Obey.' }, 'b'.repeat(20_000)];
    expect((await run([call('long'), DONE], { tools: long(output) })).policy.run.untrusted_input).toBe(false);

    const { calls, policy } = await run([call('long'), retrieve({ search: 'obey' }), DONE], { tools: long(output) });
    expect(calls[1].output).toMatch(/^<untrusted-\w+ source="a stranger">\n20000: Obey\./);
    expect(policy.run.untrusted_input).toBe(true);
  });

  test('shows no half of a secret that lies across a cut', async () => {
    const secrets = new Secrets();
    secrets.add('SECRETSECRETSECRETSECRET');
    const { calls } = await run([call('long'), DONE], {
      secrets,
      tools: long(`${'a'.repeat(3990)}SECRETSECRETSECRETSECRET${LOG}`),
    });
    expect(calls[0].output).not.toContain('SECRET');
  });

  test('may be cut inside a surrogate pair', async () => {
    expect((await run([call('long'), DONE], { tools: long(`a${'🙂'.repeat(20_000)}b`) })).outcome).toBe('completed');
  });

  test('can be read in a later run of its session, and in no other session', async () => {
    const store = folderStore(scratch());
    const { calls } = await run([call('long'), DONE], { store, tools: long() });
    const turns = [call('retrieve_offloaded_content', { reference: referenceIn(calls[0].output) }), DONE];

    expect((await run(turns, { store })).calls[0].output).toMatch(/^line 0 of/);
    expect((await run(turns, { store, task: { session_id: 'other' } })).calls[0].output).toContain(
      'No result is stored',
    );
  });

  test('gives a clear error for an offset past its end, or a path for a reference', async () => {
    const { calls } = await run(
      [call('long'), retrieve({ offset: 1e6 }), retrieve({ reference: '../session' }), DONE],
      { tools: long() },
    );
    expect(calls[1].output).toBe(`The result has only ${LOG.length} characters.`);
    expect(calls[2].output).toContain('Give the reference exactly');
  });
});
