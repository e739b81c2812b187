import { parse, postprocess, preprocess } from 'micromark';
import { gfm } from 'micromark-extension-gfm';
import type { Span } from './splice.ts';

/** One of micromark's tokens, or `unparsed`: a block too tangled to parse, about which nothing is known. */
export interface Token extends Span {
  type: string;
  parent: Token | undefined;
}

/** The labels of link definitions and of footnotes. They change how the whole document is read. */
interface Labels {
  defined: string[];
  gfmFootnotes: string[];
}

/** Emphasis decides nothing about what is code, HTML or a link, and matching it takes quadratic time. */
const EXTENSIONS = [gfm(), { disable: { null: ['attention', 'strikethrough'] } }];

const PIECE_LENGTH = 1024;
/** For each of these, micromark may scan all that it was given. */
const COSTLY = /[[\]<>`\r\n]|(?:[-+*]|\d[.)])[ \t]/g;
/** What the blocks that are longer than a piece may cost between them: a table of 300 rows with links, or so. */
const BUDGET = 64_000_000;

const LINE = /[^\r\n]*(?:\r\n?|\n|$)/y;
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const MAY_HOLD_BLOCKS = /^ {0,3}(?:[<>]|\[\^|(?:[-+*]|\d{1,9}[.)])\s)/;
const BLANK = /^[ \t\r\n]*$/;

/**
 * The tokens of GitHub-flavoured Markdown, in document order. micromark takes quadratic time on hostile input, so it
 * is given a few blocks at a time, which keeps the whole linear.
 */
export function tokenise(markdown: string): Token[] {
  const labels: Labels = { defined: [], gfmFootnotes: [] };
  const tokens = tokeniseInPieces(markdown, labels);
  const mayBeUsedEarlier = markdown.length > PIECE_LENGTH && labels.defined.length + labels.gfmFootnotes.length > 0;
  return mayBeUsedEarlier ? tokeniseInPieces(markdown, labels) : tokens;
}

export function ofType(tokens: readonly Token[], ...types: string[]): Token[] {
  return tokens.filter(({ type }) => types.includes(type));
}

function tokeniseInPieces(markdown: string, labels: Labels): Token[] {
  const pieces: Token[][] = [];
  const budget = { left: BUDGET };
  for (let start = markdown.startsWith('\ufeff') ? 1 : 0; ; ) {
    start = findLine(markdown, start, (line) => !BLANK.test(line));
    if (start === markdown.length) return pieces.flat();
    const { tokens, end } = nextPiece(markdown, start, labels, budget);
    pieces.push(tokens);
    start = end;
  }
}

/** The whole blocks that begin at `start`. The last block of a piece may go on beyond it, so it is left for the next. */
function nextPiece(
  markdown: string,
  start: number,
  labels: Labels,
  budget: { left: number },
): { tokens: Token[]; end: number } {
  const firstLine = lineAt(markdown, start);
  const fence = FENCE.exec(firstLine)?.[1];
  if (fence) {
    const closer = new RegExp(`^ {0,3}${fence}${fence[0]}*[ \\t\\r\\n]*$`);
    const last = findLine(markdown, start + firstLine.length, (line) => closer.test(line));
    const end = last + lineAt(markdown, last).length;
    return { tokens: tokenisePiece(markdown, { start, end }, labels), end };
  }
  for (let length = PIECE_LENGTH; ; length *= 2) {
    const end = findLine(markdown, start + firstLine.length, (line, at) => at + line.length > start + length);
    const cost =
      end - start > PIECE_LENGTH ? (markdown.slice(start, end).match(COSTLY)?.length ?? 0) * (end - start) : 0;
    if (cost > budget.left) break;
    budget.left -= cost;
    const tokens = tokenisePiece(markdown, { start, end }, labels);
    if (end === markdown.length || endsEveryBlock(markdown, tokens, end)) return { tokens, end };
    const restart = lastBlockStart(markdown, tokens);
    if (restart > start) return { tokens: tokens.filter((token) => token.start < restart), end: restart };
  }
  // A paragraph or table ends at a blank line or a fence. Where anything else ends, only a parser could tell.
  const next = findLine(markdown, start, (line) => [BLANK, FENCE, MAY_HOLD_BLOCKS].some((kind) => kind.test(line)));
  const end = MAY_HOLD_BLOCKS.test(lineAt(markdown, next)) ? markdown.length : next;
  return { tokens: [{ type: 'unparsed', start, end, parent: undefined }], end };
}

/** Only a fence or raw HTML goes on past a blank line and into a line with no indent. */
function endsEveryBlock(markdown: string, tokens: readonly Token[], end: number): boolean {
  const last = tokens.findLast(({ type, parent }) => !parent && !type.startsWith('line'));
  return (
    /\n\r?\n[^ \t\r\n]$/.test(markdown.slice(Math.max(end - 3, 0), end + 1)) &&
    last?.type !== 'codeFenced' &&
    last?.type !== 'htmlFlow'
  );
}

/** The start of the last line that opens a top-level block or list item, where parsing can begin afresh; or -1. */
function lastBlockStart(markdown: string, tokens: readonly Token[]): number {
  for (const { type, start, parent } of tokens.toReversed()) {
    const opens = type === 'listItemPrefix' ? !parent?.parent : !parent && !/^line|Indent$/.test(type);
    const indent = opens ? /[\r\n]( {0,3})$/.exec(markdown.slice(Math.max(start - 4, 0), start))?.[1] : undefined;
    if (indent !== undefined) return start - indent.length;
  }
  return -1;
}

function tokenisePiece(markdown: string, { start, end }: Span, labels: Labels): Token[] {
  const parser = Object.assign(parse({ extensions: EXTENSIONS }), labels);
  // micromark drops a leading byte order mark without counting it. This one keeps it from dropping one of the text's.
  const chunks = preprocess()(`\ufeff${markdown.slice(start, end)}`, undefined, true);
  const tokens: Token[] = [];
  let parent: Token | undefined;
  for (const [event, token] of postprocess(parser.document().write(chunks))) {
    if (event === 'enter') {
      parent = { type: token.type, start: start + token.start.offset, end: start + token.end.offset, parent };
      tokens.push(parent);
    } else parent = parent?.parent;
  }
  return tokens;
}

function lineAt(text: string, start: number): string {
  LINE.lastIndex = start;
  return LINE.exec(text)?.[0] ?? '';
}

/** The start of the first line, from `start` on, that passes the test; else the end of the text. */
function findLine(text: string, start: number, test: (line: string, at: number) => boolean): number {
  let at = start;
  for (let line = lineAt(text, at); line && !test(line, at); line = lineAt(text, at)) at += line.length;
  return at;
}
