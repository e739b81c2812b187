/** Tokens and private keys that nobody told us of, known by their shape. */
import { type Span, spanOf } from './splice.ts';

/** Each has a prefix that its issuer chose so that it can be recognised. Ordinary text and code match none. */
const TOKEN_SHAPES = new RegExp(
  [
    // GitHub's newer installation tokens run to hundreds of characters, with dots and dashes.
    /(?:(?<![a-z])ghs_|ghs_(?=[\w.-]{0,35}[A-Z\d]))[\w.-]{35,}[\w-]/,
    /gh[pour]_[A-Za-z\d]{36,}/,
    /github_pat_[A-Za-z\d]{22}_\w{40,}/,
    // AWS's documentation, and so many a test, uses keys that end in EXAMPLE.
    /\b(?:AKIA|ASIA)[A-Z\d]{16}\b(?<!EXAMPLE)/,
    /\b(?:ABSK|bedrock-api-key-)[A-Za-z\d+/]{60,}={0,2}/,
    /\bsk-(?:ant-[a-z]{3,5}\d\d|proj|svcacct|admin)-[\w-]{40,}/,
    /\bsk-[A-Za-z\d]{48}\b/,
    /\bsk-lf-[\da-f-]{36}/,
    /\bnpm_[A-Za-z\d]{36}\b/,
    /\bpypi-AgE[\w-]{50,}/,
    /\bglpat-[\w-]{20,}/,
    /\bxox[abeprs]-\d{8,}-[A-Za-z\d-]{20,}/,
    /\b[rs]k_live_[A-Za-z\d]{24,}/,
    /\bAIza[\w-]{35}(?![\w-])/,
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\[rn])+[A-Za-z\d+/]{40}[A-Za-z\d+/=\s\\]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

export const KEY_EDGE = 'PRIVATE KEY-----';
const KEY_BEGIN = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?=(?:\\[rn]|["'+,\s])*$)/;
const KEY_END = /-----END [A-Z ]{0,20}PRIVATE KEY-----/;
/** The base64 that ends a line, before the quotes of a string literal. */
const KEY_BODY = /(?<![A-Za-z\d+/])[A-Za-z\d+/]+={0,2}(?=(?:\\[rn]|["'+,\s])*$)/;
const FULL_BODY = 40;
/** A line of a key is under 80 characters, after a path or a number. */
const MAX_KEY_LINE = 400;
/** Enough of a token for every shape to match. */
const REACH = 1000;

export function* tokensIn(text: string): Generator<Span> {
  // `matchAll` copies the expression, which costs more than searching a path for the log.
  if (text.search(TOKEN_SHAPES) >= 0) for (const match of text.matchAll(TOKEN_SHAPES)) yield spanOf(match);
  if (text.includes(KEY_EDGE)) yield* keysByLine(text);
}

/** Half a token is no longer recognised, so a cut that would split one is moved to its start. */
export function cutBeforeToken(text: string, cut: number): number {
  const from = Math.max(cut - REACH, 0);
  const around = text.slice(from, cut + REACH);
  const split = tokensIn(around).find(({ start, end }) => from + start < cut && cut < from + end);
  return split ? from + split.start : cut;
}

/** Keys as programs print them: behind a number, a path or a diff's sign on each line, and with one end cut off. */
function* keysByLine(text: string): Generator<Span> {
  let key: (Span & { begun: boolean; lines: number; isShort: boolean }) | null = null;
  let offset = 0;
  for (const whole of [...text.split('\n'), '']) {
    const line = whole.length <= MAX_KEY_LINE ? whole : '';
    const find = (pattern: RegExp) => {
      const match = pattern.exec(line);
      return match && spanOf(match, offset);
    };
    const [begin, end, body] = [find(KEY_BEGIN), find(KEY_END), find(KEY_BODY)];
    offset += whole.length + 1;
    if (body && !end && body.end - body.start >= FULL_BODY) {
      key ??= { ...body, begun: false, lines: 0, isShort: false };
      Object.assign(key, { end: body.end, lines: key.lines + 1, isShort: false });
    } else if (body && !end && !begin && key?.lines && !key.isShort) {
      // The last line is short. In the diff of a new key, a full one follows it.
      key.isShort = true;
    } else {
      if (key?.lines && (key.begun || end)) yield { start: key.start, end: end?.end ?? key.end };
      key = begin && { ...begin, begun: true, lines: 0, isShort: false };
    }
  }
}
