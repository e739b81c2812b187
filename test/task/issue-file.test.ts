import { expect, test } from 'vitest';
import { parseIssueFile } from '../../src/task/issue-file.ts';

const BODY = 'Lists need paging.\n\n## Steps\n\n```sh\n# list all\nls\n```';
const CLEAN = `# Add \`page\` to *lists*\n\n${BODY}\n`;
const parse = (text) => parseIssueFile(Buffer.from(text), 'issue.md');

test.each([
  ['a clean file', CLEAN],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a byte order mark', `\uFEFF${CLEAN}`],
  ['blank lines around it', `\n\n${CLEAN}\n\n`],
  ['a deeper heading with closing marks', CLEAN.replace(/^# (.*)/, '  ### $1 ##')],
  ['a no-break space', CLEAN.replace(' ', '\u00a0')],
  ['no space after the mark', CLEAN.replace(' ', '')],
  ['an underlined heading', CLEAN.replace(/^# (.*)/, '$1\n===')],
  ["an issue template's front matter", `---\nname: Feature\nlabels: idea\n---\n\n${CLEAN}`],
])('the first heading is the title and the rest is the body, with %s', (_, text) => {
  expect(parse(text)).toEqual({ title: 'Add `page` to *lists*', body: BODY });
});

test('text above the heading is kept, and a comment in code is no heading', () => {
  expect(parse('```sh\n# run\n```\n\n# Title\n    indented\n')).toEqual({
    title: 'Title',
    body: '```sh\n# run\n```\n\n    indented',
  });
});

test.each([
  ['', 'issue.md has no heading'],
  ['Just words\n', 'issue.md has no heading'],
  ['#\n\nWords\n', 'issue.md has no heading'],
  [Buffer.from(CLEAN, 'utf16le').toString(), 'issue.md is not UTF-8 text'],
  [Buffer.from('# Café', 'latin1'), 'issue.md is not UTF-8 text'],
  [`# Title\n${'x'.repeat(70_000)}`, 'an issue holds at most 65536'],
])('a file that cannot be an issue is refused with the cause (%#)', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});
