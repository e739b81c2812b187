import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { asShown } from '../../src/box/terminal.ts';

function shown(output, chunkSize = 65_536) {
  const bytes = Buffer.from(output);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, at) =>
    bytes.subarray(at * chunkSize, (at + 1) * chunkSize),
  );
  return text(asShown(Readable.from(chunks)));
}

test.each([
  ['colours', '\x1b[1;31mFAIL\x1b[0m \x1b[38;2;1;2;3maño\x1b(B\x1b[m\n', 'FAIL año\n'],
  ['a NUL and a bell', 'one\ntw\0o\x07\nthree\n', 'one\ntwo\nthree\n'],
  ['CRLF and tabs', 'a\tb\r\nc\r\r\n', 'a\tb\nc\n'],
  ['a progress bar', '  0%\r 50%\r100%\ndone\n', '100%\ndone\n'],
  ['an erased line', 'Downloading\r\x1b[KDone\nwait\x1b[2K\x1b[1Gok', 'Done\nok'],
  ['a spinner', 'Working |\b/\b-\bdone', 'Working done'],
  [
    'a frame redrawn from below',
    'Head\na 1\nb 1\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Ga 2\nb 2\n',
    'Head\na 2\nb 2\n',
  ],
  ['a frame replaced by a shorter one', 'Head\na 1\nb 1\n\x1b[2A\x1b[0Jdone\n', 'Head\ndone\n'],
  ['one row of several', 'a: wait\nb: wait\n\x1b[2A\x1b[2Ka: ok\r\x1b[2Bend', 'a: ok\nb: wait\nend'],
  ['a saved position', 'at \x1b710%\x1b899%', 'at 99%'],
  ['a query of the keyboard', 'one\ntwo\n\x1b[?u\x1b[>1uthree', 'one\ntwo\nthree'],
  ['a wide character that is half written over', '😀😀 wait\rx\n', 'x 😀 wait\n'],
  ['a title and a link', '\x1b]0;title\x07\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\', 'link'],
  ['a cleared screen', 'first run\n\x1b[2J\x1b[3J\x1b[H\x1bcsecond run\n', 'first run\nsecond run\n'],
  ['a string that never ends', '\x1b]oops\nkept\n\x1b', 'oops\nkept\n'],
])('%s is shown as on a terminal, however it arrives', async (_, output, expected) => {
  expect([await shown(output), await shown(output, 1)]).toEqual([expected, expected]);
});

test('text with no control character is unchanged, whatever the lengths of its lines', async () => {
  const piece = fc.tuple(fc.constantFrom('a', 'é😀', '\n', ' \t', 'line\n'), fc.nat(3000));
  const property = fc.asyncProperty(fc.array(piece), fc.integer({ min: 100, max: 70_000 }), async (pieces, size) => {
    const output = pieces.map(([part, count]) => part.repeat(count)).join('');
    expect(await shown(output, size)).toBe(output);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
