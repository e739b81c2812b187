import { cutBeforeToken } from './token-shapes.ts';

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\0': '\\0' };

/** Spells out backslashes, and the characters that would act on a terminal or reorder a line. */
export function visible(text: string): string {
  return text.replace(/[\\\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu, (character) =>
    character === '\\' ? '\\\\' : (ESCAPES[character] ?? `\\u{${character.charCodeAt(0).toString(16)}}`),
  );
}

/** At most `maxBytes` of UTF-8, the `mark` included. */
export function cut(text: string, maxBytes: number, mark = '...'): string {
  if (text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - Buffer.byteLength(mark)));
  return text.slice(0, cutBeforeToken(text, read)) + mark;
}
