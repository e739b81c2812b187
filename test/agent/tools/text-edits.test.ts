import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { linesOf } from '../../../src/agent/tools/file-text.ts';
import { insertAfter, replaceOnce, rewrite } from '../../../src/agent/tools/text-edits.ts';
import { Secrets } from '../../../src/text/secrets.ts';

const replaced = (file, from, to) => replaceOnce(Buffer.from(file), from, to).content.toString();
const inserted = (file, line, text) => insertAfter(Buffer.from(file), line, text).content.toString();

test.each([
  ['lines of a CRLF file', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
  ['a whole CRLF line', 'a\r\nb\r\nc\r\n', 'b\n', '', 'a\r\nc\r\n'],
  ['text that begins with a line break', 'a\r\nb\r\n', '\nb', '\nc', 'a\r\nc\r\n'],
  ['the last line, which has no ending', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['one part of a file with mixed endings', 'a\nb\r\nc\n', 'c', 'c\nd', 'a\nb\r\nc\nd\n'],
  ['one of several lines with mixed endings', 'a\r\nb\nc\r\nd\n', 'a\nb\nc\n', 'A\nb\nc\n', 'A\r\nb\nc\r\nd\n'],
  ['a carriage return that the model spells out', 'a\r\nb\r\n', 'a\r\n', 'a\n', 'a\nb\r\n'],
  ['text with replacement patterns', 'price', 'price', "$& $1 $'", "$& $1 $'"],
  ['text after a byte order mark', '\uFEFFnaïve 日本', '日本', '🙂', '\uFEFFnaïve 🙂'],
])('replacing %s changes nothing else', (_, file, from, to, expected) => {
  expect(replaced(file, from, to)).toBe(expected);
});

test('text that is missing, repeated or overlapping is not replaced', () => {
  expect(() => replaced('a\n', 'b', '')).toThrow('not in the file');
  expect(() => replaced('x\r\ny\r\nx\r\n', 'x', '')).toThrow('at lines 1 and 3');
  expect(() => replaced('aaa', 'aa', '')).toThrow('more than once');
});

test('the bytes around an edit stay as they were, whatever their encoding', async () => {
  const bytes = fc.uint8Array().map((array) => Buffer.from(array.filter((byte) => byte !== 0x40)));
  const around = (before, middle, after) => Buffer.concat([before, Buffer.from(middle), after]);
  const keeps = (before, after) =>
    replaceOnce(around(before, '@old@', after), '@old@', 'e').content.equals(around(before, 'e', after));
  await fc.assert(fc.property(bytes, bytes, keeps), { seed: 1 });
});

test.each([
  ['a\r\nb\r\n', 1, 'x\ny', 'a\r\nx\r\ny\r\nb\r\n'],
  ['a\n', 0, 'x\n', 'x\na\n'],
  ['a', 1, 'x', 'a\nx'],
  ['', 0, 'x', 'x\n'],
  ['\uFEFFa\n', 0, 'x', '\uFEFFx\na\n'],
])('inserting into %j after line %i adds whole lines', (file, line, text, expected) => {
  expect(inserted(file, line, text)).toBe(expected);
});

test('inserting past the end says how long the file is', () => {
  expect(() => inserted('a\nb\n', 3, 'x')).toThrow('the file has 2 lines');
});

const latin1 = (text) => Buffer.from(text, 'latin1');
const LONG = 'x'.repeat(2100);
const CUT = `${'x'.repeat(2000)}[100 more characters]`;

test.each([
  ['CRLF', 'a\r\nb\r\n', 'new\na\nB\nc\n', 'new\r\na\r\nB\r\nc\r\n'],
  ['mixed endings', 'a\r\n\r\nb\n\nc\r\n\r\nd\n', 'A\n\nb\n\nnew\nc\n\nD\n', 'A\r\n\r\nb\n\nnew\nc\r\n\r\nD\r\n'],
  ['a byte order mark', '\uFEFFa\nb\n', 'A\nb\n', '\uFEFFA\nb\n'],
  ['a byte order mark that the text repeats', '\uFEFFa\n', '\uFEFFA\n', '\uFEFFA\n'],
  ['no last line break', 'a\nb', 'A\nb\n', 'A\nb'],
  ['a last line break that the text forgets', 'a\r\nb\r\n', 'A\nb', 'A\r\nb\r\n'],
  ['a line that a view cuts short', `a\n${LONG}\nb\n`, `A\n${CUT}\nB\n`, `A\n${LONG}\nB\n`],
  ['a long line that the text changes', `${LONG}\n`, `${LONG.slice(1)}y\n`, `${LONG.slice(1)}y\n`],
  ['endings that the text spells out', 'a\nb\n', 'a\r\nb\r\n', 'a\r\nb\r\n'],
])('rewriting a file with %s changes only the lines that differ', (_, file, text, expected) => {
  expect(rewrite(Buffer.from(file), text).toString()).toBe(expected);
});

test('any file that is written back as it was read, with one line added, keeps every byte', async () => {
  const piece = fc.constantFrom('a', '}', '\n', '\r\n', '\t ', '\xf1', '\xe9', '\xc3\xa9', '\0', '\f');
  const keeps = (mark, pieces, at) => {
    const file = latin1(`${mark}first${pieces.join('')}\nlast`);
    const lines = linesOf(file, new Secrets());
    const text = `${lines.toSpliced(1 + (at % (lines.length - 1)), 0, 'NEW').join('\n')}\n`;
    expect(
      rewrite(file, text)
        .toString('latin1')
        .replace(/NEW\r?\n/, ''),
    ).toBe(file.toString('latin1'));
  };
  const mark = fc.constantFrom('', '\xef\xbb\xbf');
  await fc.assert(fc.property(mark, fc.array(piece, { size: 'medium' }), fc.nat(), keeps), { seed: 1 });
});

test('what would damage a file that is not UTF-8, or a line not seen whole, is refused', () => {
  const file = latin1('a\nañ\nb\naé\nc\n');

  expect(() => insertAfter(file, 1, 'año')).toThrow('not UTF-8, and "ñ"');
  expect(() => replaceOnce(file, 'b', '🙂')).toThrow('not UTF-8, and "🙂"');
  expect(() => replaceOnce(file, 'a\uFFFD', 'a')).toThrow('match only ASCII');
  expect(() => rewrite(file, 'a\na\uFFFD!\nb\na\uFFFD\nc\n')).toThrow('not UTF-8');
  expect(() => rewrite(file, 'A\na\uFFFD\nC\n')).toThrow('Use str_replace');
  expect(() => rewrite(Buffer.from(`${LONG}\n`), `y${CUT}\n`)).toThrow('Use str_replace');
});
