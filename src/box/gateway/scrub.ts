import { Transform } from 'node:stream';
import { REDACTED } from '../../text/secrets.ts';

/** Replaces each copy of the secrets in a header's value, or in bytes read as Latin-1. */
export function scrubText(text: string, secrets: readonly string[]): string {
  return secrets.reduce((scrubbed, secret) => scrubbed.replaceAll(secret, REDACTED), text);
}

/** The same for a stream. It holds back only an ending that could be the start of a secret, so events flow at once. */
export function scrubStream(secrets: readonly string[]): Transform {
  let held = '';
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const text = scrubText(held + chunk.toString('latin1'), secrets);
      const safe = Math.min(text.length, ...secrets.map((secret) => startOfPartialCopy(text, secret)));
      held = text.slice(safe);
      done(null, Buffer.from(text.slice(0, safe), 'latin1'));
    },
    flush(done) {
      done(null, Buffer.from(held, 'latin1'));
    },
  });
}

function startOfPartialCopy(text: string, secret: string): number {
  let start = Math.max(0, text.length - secret.length + 1);
  while (start < text.length && !secret.startsWith(text.slice(start))) start++;
  return start;
}
