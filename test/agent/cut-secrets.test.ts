import { generateKeyPairSync } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { keepEnds } from '../../src/box/output.ts';
import { truncate } from '../../src/text/quote.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { implement } from '../run/scene.ts';
import { checkout, tool } from '../support/local-run.ts';
import { lacks } from '../support/machine.ts';

const newKey = () =>
  generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs8', format: 'pem' });
const KEY = newKey();
const LINES = KEY.trimEnd().split('\n');
const BODY = LINES.slice(1, -1);
const TOKEN = `ghp_${'Zq8'.repeat(12)}`;
const redact = (text) => new Secrets().redact(text);
const leaked = (text, lines = BODY) => lines.filter((line) => line.length >= 8 && text.includes(line));

test.each([
  ['cat -n', LINES.map((line, index) => `${String(index + 1).padStart(6)}\t${line}`)],
  ['grep -rn', LINES.map((line, index) => `test/fixtures/key.pem:${index + 1}:${line}`)],
  ['a numbered diff', LINES.map((line, index) => `${index + 1} +${line}`)],
  ['a diff that removes it', LINES.map((line) => `-${line}`)],
  ['a quotation with CRLF', LINES.map((line) => `> ${line}\r`)],
  ['a Java string', LINES.map((line) => `    "${line}\\n" +`)],
  ['head', LINES.slice(0, 5).map((line) => `-${line}`)],
  ['tail', LINES.slice(-5)],
])('a private key is redacted as %s shows it, and the text around it stays', (_, lines) => {
  const shown = redact(['Before it.', ...lines, 'After it.'].join('\n'));

  expect(leaked(shown)).toEqual([]);
  expect(shown).toMatch(/^Before it\.\n.*\[REDACTED\].*\r?\nAfter it\.$/);
});

test('the diff that replaces a key shows neither key', () => {
  const next = newKey().trimEnd().split('\n').slice(1, -1);
  const diff = [
    ` ${LINES[0]}`,
    ...BODY.map((line) => `-${line}`),
    ...next.map((line) => `+${line}`),
    ` ${LINES.at(-1)}`,
  ];

  expect(redact(diff.join('\n'))).toBe(' [REDACTED]');
});

test('a certificate beside a key stays', () => {
  const certificate = `-----BEGIN CERTIFICATE-----\n${'QUJD'.repeat(16)}\n-----END CERTIFICATE-----\n`;

  expect(redact(certificate + KEY + certificate)).toBe(`${certificate}[REDACTED]\n${certificate}`);
});

test('no cut leaves a part of a token', async () => {
  const text = `${'. '.repeat(30)}${TOKEN}${' .'.repeat(30)}`;
  for (let size = 2; size < text.length; size++) {
    expect(redact(truncate(text, size))).not.toMatch(/ghp|Zq8/);
    expect(redact(await keepEnds(Readable.from([Buffer.from(text)]), size))).not.toMatch(/ghp_Zq8Z|(Zq8){3}/);
  }
});

test.skipIf(lacks('bwrap'))('a page, a search hit or an edit that holds a part of a secret shows none', async () => {
  const repository = checkout({
    'config.txt': `first\n${KEY}last\n`,
    'windows.pem': KEY.replaceAll('\n', '\r\n'),
    'long.txt': `${'x '.repeat(990)}${TOKEN} and the rest of the line\n`,
  });
  const edit = (input) => tool('str_replace_based_edit_tool', input);

  const { outputs } = await implement(repository, [
    edit({ command: 'view', path: 'config.txt', view_range: [5, 7] }),
    edit({ command: 'view', path: 'config.txt', view_range: [5, -1] }),
    edit({ command: 'str_replace', path: 'config.txt', old_str: 'last', new_str: 'final' }),
    tool('search_files', { pattern: `${BODY[3].slice(0, 20).replaceAll('+', '.')}|^final` }),
    edit({ command: 'view', path: 'long.txt' }),
    tool('search_files', { pattern: '^x x' }),
  ]);

  const last = LINES.length + 2;
  expect(outputs.slice(0, 4)).toEqual([
    '2\t[REDACTED]',
    `2\t[REDACTED]\n${last}\tlast`,
    `Edited config.txt:\n2\t[REDACTED]\n${last}\tfinal`,
    `config.txt:6:[REDACTED]\nconfig.txt:${last}:final\nwindows.pem:5:[REDACTED]`,
  ]);
  expect(outputs[4]).toContain('x [REDACTED] and');
  expect(outputs[5]).toContain('long.txt:1:x x');
  expect(outputs.join()).not.toMatch(/ghp|Zq8/);
});
