/** How a file's bytes are shown to the model. */
import { isUtf8 } from 'node:buffer';
import type { Secrets } from '../../text/secrets.ts';
import { PAGE } from '../offload.ts';

export const MAX_READ_BYTES = 16 * 1024 * 1024;
const MAX_LINE_CHARACTERS = 2000;

/** Providers and terminals drop or refuse a NUL, so the model reads and writes this in its place. */
export const NUL_SIGN = '\u2400';
export const CUT_MARK = /\[\d+ more characters\]$/;

export function isUtf16(content: Buffer): boolean {
  return ['fffe', 'feff'].includes(content.toString('hex', 0, 2));
}

/** git takes any NUL for binary, but source files hold a few, in a string or by accident. */
export function isBinary(content: Buffer): boolean {
  if (isUtf16(content)) return true;
  if (!content.includes(0)) return false;
  const nuls = content.reduce((count, byte) => count + Number(byte === 0), 0);
  return !isUtf8(content) || nuls > Math.max(1, content.length / 20);
}

/** Redacted whole, since a part of a secret is no longer recognised. The later lines of a private key are null. */
export function linesOf(content: Buffer, secrets: Secrets): (string | null)[] {
  const lines = secrets.redactLines(new TextDecoder().decode(content));
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

export function cutLine(line: string): string {
  const cut = line.length - MAX_LINE_CHARACTERS;
  return cut > 0 ? `${line.slice(0, MAX_LINE_CHARACTERS).toWellFormed()}[${cut} more characters]` : line;
}

/** As many of these lines as fit a result that is shown whole. */
export function numbered(lines: readonly (string | null)[], first: number, last: number): string {
  let shown = '';
  const start = lines.findLastIndex((text, index) => index < first && text !== null) + 1;
  for (let number = Math.max(start, 1); number <= last; number++) {
    const text = lines[number - 1];
    if (text === null) continue;
    const line = `${number}\t${cutLine(text ?? '').replaceAll('\0', NUL_SIGN)}\n`;
    if (shown.length + line.length > PAGE) {
      return `${shown}[The file has ${lines.length} lines. Go on with view_range [${number}, ${last}].]`;
    }
    shown += line;
  }
  return shown.slice(0, -1);
}
