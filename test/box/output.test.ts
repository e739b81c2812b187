import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { keepEnds } from '../../src/box/output.ts';

test('output within the limit is kept whole, even a character that spans two chunks', async () => {
  const bytes = [...Buffer.from('añb')].map((byte) => Buffer.of(byte));
  expect(await keepEnds(Readable.from(bytes), 4)).toBe('añb');
});

test('longer output keeps its start and its end, and says how much is missing', async () => {
  const property = fc.asyncProperty(fc.array(fc.string(), { minLength: 1 }), fc.nat(30), async (chunks, maxBytes) => {
    const whole = chunks.join('');
    const missing = whole.length - maxBytes;
    fc.pre(missing > 0);
    const half = Math.ceil(maxBytes / 2);
    // A long word at the cut may be half of a token.
    const start = whole.slice(0, half).replace(/(?<=[^\w.+/-])[\w.+/-]{8,}$/, '');
    const end = whole.slice(half + missing).replace(/^[\w.+/-]{8,}(?=[^\w.+/-])/, '');
    expect(await keepEnds(Readable.from(chunks.map((chunk) => Buffer.from(chunk))), maxBytes)).toBe(
      `${start}\n[${whole.length - start.length - end.length} bytes of output left out]\n${end}`,
    );
  });
  await fc.assert(property, { seed: 1 });
});
