import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { insertAfter, replaceOnce } from '../../../src/agent/tools/text-edits.ts';

const replaced = (file, from, to) => replaceOnce(Buffer.from(file), from, to).content.toString();
const inserted = (file, line, text) => insertAfter(Buffer.from(file), line, text).content.toString();

test.each([
  ['lines of a CRLF file', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
  ['a whole CRLF line', 'a\r\nb\r\nc\r\n', 'b\n', '', 'a\r\nc\r\n'],
  ['text that begins with a line break', 'a\r\nb\r\n', '\nb', '\nc', 'a\r\nc\r\n'],
  ['the last line, which has no ending', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['one part of a file with mixed endings', 'a\nb\r\nc\n', 'c', 'c\nd', 'a\nb\r\nc\nd\n'],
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
    replaceOnce(around(before, '@old@', after), '@old@', 'é').content.equals(around(before, 'é', after));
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
