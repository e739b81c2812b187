import { generateKeyPairSync } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secrets } from '../../src/text/secrets.ts';

const filler = (length, alphabet = 'aB3') => alphabet.repeat(length).slice(0, length);
const SECRET = 'wJal/rXU+tn"FE?MI~>K7 é';

function knowing(...values) {
  const secrets = new Secrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

test.each([
  ['a 520-character installation token', `ghs_${filler(516, 'aB3x._-Y')}`],
  ['an installation token in lower case', `ghs_${filler(516, 'ab._-xy')}`],
  ['a personal token', `ghp_${filler(36)}`],
  ['a fine-grained token', `github_pat_${filler(22)}_${filler(59)}`],
  ['an AWS key id', `ASIA${filler(16, 'Q7Z')}`],
  ['a Bedrock key', `ABSK${filler(100)}==`],
  ['an Anthropic key', `sk-ant-api03-${filler(95)}`],
  ['an OpenAI key', `sk-proj-${filler(120)}`],
  ['an npm token', `npm_${filler(36)}`],
  ['a Slack token', `xoxb-${filler(12, '12')}-${filler(30)}`],
  ['a private key', generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).trim()],
])('%s is redacted whole, though nobody named it', (_, token) => {
  expect(new Secrets().redact(`Use ${token}, or set KEY=${token}.`)).toBe('Use [REDACTED], or set KEY=[REDACTED].');
});

test.each([
  'Tokens start with ghs_ or ghp_xxxx.',
  'const highs_and_lows_of_the_temperature_series_by_day = 1',
  'AKIAIOSFODNN7EXAMPLE',
  'task-proj-management-dashboard-with-a-very-long-branch-name',
  'commit 8843d7f92416211de9ebb963ff4ce28125932878',
  "if (pem.startsWith('-----BEGIN PRIVATE KEY-----')) return;",
])('%j is no secret', (text) => expect(new Secrets().foundIn(text)).toBe(false));

test.each([
  ['as it is', SECRET],
  ['in a URL', encodeURIComponent(SECRET)],
  ['in JSON', JSON.stringify(SECRET).slice(1, -1)],
  ['in hex', Buffer.from(SECRET).toString('hex')],
  ['in upper-case hex', Buffer.from(SECRET).toString('hex').toUpperCase()],
])("the job's secret is redacted %s", (_, spelling) => {
  expect(knowing(SECRET).redact(`a ${spelling} b ${spelling}`)).toBe('a [REDACTED] b [REDACTED]');
});

test('a secret inside base64 is redacted at any offset', async () => {
  const secret = fc.stringMatching(/^[!-~]{8,60}$/);
  const property = fc.property(
    secret,
    fc.string(),
    fc.string(),
    fc.constantFrom('base64', 'base64url'),
    (value, before, after, encoding) => {
      const encoded = Buffer.from(before + value + after).toString(encoding);
      const left = knowing(value).redact(encoded).replaceAll('[REDACTED]', '');
      expect(encoded.length - left.length).toBeGreaterThanOrEqual((value.length * 4) / 3 - 2);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 500 });
});

test('secrets that overlap leave no part behind', () => {
  expect(knowing('abcdefgh12', 'gh12345678', 'abcdefgh').redact('<abcdefgh12345678>')).toBe('<[REDACTED]>');
});

test('a secret saved with a newline is found without it', () => {
  expect([...knowing('the-job-secret\n').find('a the-job-secret b')]).toEqual(['the-job-secret']);
});

test('each secret is handed over for masking once, and an empty one never', () => {
  const masked = [];
  const secrets = new Secrets((secret) => masked.push(secret));
  for (const value of ['the-job-secret', undefined, '', ' ', 'the-job-secret', 'pw', 'pw']) secrets.add(value);
  expect(masked).toEqual(['the-job-secret', 'pw']);
});

test('a value so short that it occurs by chance does not ruin other text', () => {
  expect(knowing('test').redact('Run the tests.')).toBe('Run the tests.');
});

test('a secret that is not ASCII is found among the bytes of a binary file', () => {
  const file = (text) => Buffer.from([0, 0xff, 0xc3, ...Buffer.from(text), 0x80]).toString();
  expect([...knowing(SECRET).find(file(SECRET))]).toHaveLength(1);
  expect([...knowing(SECRET).find(file(SECRET.replace('é', 'è')))]).toEqual([]);
});
