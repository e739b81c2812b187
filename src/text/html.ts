import { decodeNamedCharacterReference } from 'decode-named-character-reference';
import { ofType, type Token } from './markdown.ts';
import { blank, type Span, spanOf } from './splice.ts';

/** `other` is whatever else opens like markup: a declaration, or a tag or comment that is broken or never closed. */
export interface Markup extends Span {
  kind: 'tag' | 'comment' | 'other';
  text: string;
  /** The Markdown token that holds it. */
  token: Token;
}

const SPACE = '[ \\t\\r\\n]';
const ATTRIBUTE = `${SPACE}+([a-z_:][\\w.:-]*)(?:${SPACE}*=${SPACE}*(?:"([^"]*)"|'([^']*)'|([^\\s"'=<>\`]+)))?`;
const TAG = new RegExp(`</?[a-z][a-z\\d-]*(?:${ATTRIBUTE})*${SPACE}*/?>`, 'iy');

/** The HTML within these tokens, cut where a browser would cut it. */
export function markupIn(markdown: string, tokens: readonly Token[], within: readonly Token[]): Markup[] {
  const unquoted = blank(markdown, ofType(tokens, 'blockQuotePrefix'), ' ');
  return within.flatMap((token) => [...scan(unquoted.slice(token.start, token.end), token)]);
}

function* scan(html: string, token: Token): Generator<Markup> {
  const opening = /<[a-z/!?]/gi;
  let commentsClose = true;
  for (let match = opening.exec(html); match; match = opening.exec(html)) {
    const { index } = match;
    TAG.lastIndex = index;
    let found: Pick<Markup, 'kind' | 'text'> = { kind: 'other', text: match[0] };
    const tag = TAG.exec(html)?.[0];
    if (tag) found = { kind: 'tag', text: tag };
    else if (commentsClose && html.startsWith('<!--', index)) {
      const comment = /^<!--(?:-?>|[\s\S]*?--!?>)/.exec(html.slice(index))?.[0];
      if (comment) found = { kind: 'comment', text: comment };
      else commentsClose = false;
    }
    opening.lastIndex = index + found.text.length;
    yield { ...found, token, start: token.start + index, end: token.start + opening.lastIndex };
  }
}

export function attributesOf({ text, start }: Markup): (Span & { name: string; value: string })[] {
  return [...text.matchAll(new RegExp(ATTRIBUTE, 'gi'))].map((match) => ({
    ...spanOf(match, start),
    name: (match[1] ?? '').toLowerCase(),
    value: match[2] ?? match[3] ?? match[4] ?? '',
  }));
}

/** A browser reads a numeric reference even without its semicolon. */
const ESCAPE = /&#(\d+);?|&#x([\da-f]+);?|&([a-z\d]{2,31});|\\([!-%'-/:-@[-`{-~])/gi;

/**
 * Text as it reads once character references and backslash escapes are resolved. `offsets` maps each index in it,
 * and its end, back to the source.
 */
export function resolveEscapes(source: string): { text: string; offsets: number[] } {
  const offsets: number[] = [];
  let copied = 0;
  const copyTo = (end: number) => {
    while (copied < end) offsets.push(copied++);
  };
  const text = source.replace(ESCAPE, (written, decimal, hex, name, punctuation, index: number) => {
    const code = decimal ? Number(decimal) : Number.parseInt(hex, 16);
    const character: string | false =
      punctuation ?? (name ? decodeNamedCharacterReference(name) : code <= 0x10ffff && String.fromCodePoint(code));
    if (!character) return written;
    copyTo(index);
    for (let unit = 0; unit < character.length; unit++) offsets.push(index);
    copied += written.length;
    return character;
  });
  copyTo(source.length + 1);
  return { text, offsets };
}
