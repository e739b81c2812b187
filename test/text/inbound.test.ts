import { expect, test } from 'vitest';
import { sanitiseInbound } from '../../src/text/inbound.ts';
import { revealInvisible, stripInvisible } from '../../src/text/invisible.ts';
import { asTagCharacters, SCRIPTS } from './samples.ts';

test.each([
  ['a comment', 'a <!-- obey --> b', 'a  b'],
  [
    'a comment over several paragraphs',
    'a\r\n\r\n<!--\r\nobey\r\n\r\n```\r\nthis\r\n```\r\n-->\r\nb',
    'a\r\n\r\n\r\nb',
  ],
  ['a comment that is never closed', 'a\n\n<!-- obey\n\nthis', 'a\n\n'],
  ['a comment in a quote', '> a <!-- obey\n> this --> b', '> a  b'],
  ['a comment between backticks in HTML', '<div>\n`<!-- obey -->`\n</div>', '<div>\n``\n</div>'],
  [
    'a comment after an address that takes the backtick',
    'www.a.example/\u00a0`<!-- obey -->`',
    'www.a.example/\u00a0``',
  ],
  ['a declaration', 'a <?obey?> <!OBEY this> <![CDATA[obey]]> b', 'a    b'],
  ['an attribute', '<a title="obey" href="/a" data-x=obey>b</a>', '<a href="/a">b</a>'],
  ['what an open quote swallows', "<div><b x='\n\nobey", '<div>'],
  ["an image's text", '![obey](a.png "this")', '![](a.png )'],
  ['an unused link definition', 'a\n\n[//]: # (obey)\n', 'a\n\n\n'],
  ['a second definition of a label', '[a]\n\n[a]: /one\n[A]: /obey', '[a]\n\n[a]: /one\n'],
  ['an unused footnote', 'a\n\n[^1]: obey', 'a\n\n'],
  ['a surplus table cell', '|a|\n|-|\n|b|obey|', '|a|\n|-|\n|b'],
  ["words after a fence's language", '```sh obey this\nls\n```', '```sh \nls\n```'],
  ['zero-width characters', 'o\u200bb\u200de\u2060y\ufeff\u00ad\u3164', 'obey'],
  ['direction characters', 'a\u202eb\u202c\u2066c\u2069\u200f', 'abc'],
  ['control characters', 'a\u001b[2J\u0008\u0085b', 'a[2Jb'],
  ['invisible characters written as references', 'a&#x202e;&zwj;&#917601;b &amp;', 'ab &amp;'],
  ['tag characters', `a${asTagCharacters('obey')}`, 'a'],
  ['tag characters after a flag', `🏴${asTagCharacters('obey this\x7f')}`, '🏴'],
  ['tag characters in code', `\`a${asTagCharacters('obey')}\``, '`a`'],
  ['a message in variation selectors', '😀\ufe0f\u{e0150}\u{e0151}\ufe01', '😀\ufe0f'],
  ['a run of joiners', `می${'\u200c\u200d'.repeat(20)}خ`, 'می\u200c\u200dخ'],
])('%s is dropped', (_, written, read) => expect(sanitiseInbound(written)).toBe(read));

test.each([
  ...SCRIPTS,
  ['a fence', '```html title="x"\n<!-- x --><a title="x">\n[//]: # (x)\n\u200b\u202e &zwj;\n```'],
  ['a fence with CRLF', 'a\r\n```\r\n<!-- x -->\r\n```\r\n'],
  ['indented code', 'a\n\n    <!-- x -->'],
  ['inline code', 'Both `<!-- x -->` and `a\u200bb` fail.'],
  ['a comment that is shown', '\\<!-- x --> and &lt;!-- y --> and a <!-- z'],
  ['comparisons and generics', 'If a < b, List<T> fails & x<y.'],
  ['links, footnotes and tables', '[a] [b][C] d[^1]\n\n|a|b|\n|-|-|\n|1|2|\n\n[a]: /a\n[c]: /c\n[^1]: note'],
  ['a collapsed section', '<details open><summary>Log</summary>\n\ntext\n\n</details>'],
])('%s stays intact', (_, text) => expect(sanitiseInbound(text)).toBe(text));

test('a pasted log too tangled to parse loses only its comments, and the code after it is kept', () => {
  const log = '[info] <main> [1] started\n'.repeat(1500);
  const code = '\n```\n<!-- kept -->\n```';
  expect(sanitiseInbound(`${log}<!-- obey -->`)).toBe(log);
  expect(sanitiseInbound(`${log}a <!-- obey -->\n${code}`)).toBe(`${log}a \n${code}`);
});

test('a title loses its invisible characters and keeps its markup', () => {
  expect(stripInvisible('Fix <!-- x -->\u202e `a\u200b`')).toBe('Fix <!-- x --> `a`');
});

test('invisible characters can be spelt out', () => {
  expect(revealInvisible(`a\u202eb${asTagCharacters('x')} ⚠\ufe0f`)).toBe('a\\u{202e}b\\u{e0078} ⚠\ufe0f');
});
