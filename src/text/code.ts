import { ofType, type Token } from './markdown.ts';
import { blank, FILLER, type Span } from './splice.ts';

/**
 * After any of these in a paragraph, GitHub's renderer may pair backticks otherwise than micromark does: a backtick
 * with no partner, an odd comment or declaration, a broken link, a form feed in a tag, or what may be a table.
 */
const ODD_SYNTAX = /`|<\?|<!(?!--[^<>\ufffc-]*-->)|\]\(|[\f\v]|-:? ?\||\| ?:?-/;
const WORD = /[^ \t\r\n]+/g;
const ADDRESS = /:\/\/|www\./i;
/** GitHub's renderer reads no longer run of backticks as code. */
const MAX_BACKTICKS = 80;

/** What GitHub will surely show as code, and the ends of paragraphs in which that cannot be told. */
export function findCode(markdown: string, tokens: readonly Token[]): { code: Token[]; doubtful: Token[] } {
  const spans = ofType(tokens, 'codeText').filter(
    ({ start }) => !markdown.startsWith('`'.repeat(MAX_BACKTICKS), start),
  );
  const linkOpenings = ofType(tokens, 'resource').map(({ start }) => ({ start, end: start + 1 }));
  const prose = blank(blank(markdown, spans), linkOpenings, '_');
  const doubtful = ofType(tokens, 'paragraph', 'atxHeadingText', 'setextHeadingText', 'tableContent').flatMap(
    (leaf) => {
      const start = leaf.start + firstDoubt(prose.slice(leaf.start, leaf.end));
      return start < leaf.end ? [{ type: 'doubtful', start, end: leaf.end, parent: leaf }] : [];
    },
  );
  const inDoubt = blank(markdown, doubtful);
  const isSure = ({ start }: Span) => inDoubt[start] !== FILLER;
  return { code: [...ofType(tokens, 'codeFenced', 'codeIndented'), ...spans.filter(isSure)], doubtful };
}

function firstDoubt(prose: string): number {
  const odd = prose.search(ODD_SYNTAX);
  const before = odd < 0 ? prose : prose.slice(0, odd);
  // The two also disagree on where a bare address ends, so one may swallow the code or image that touches it.
  for (const { 0: word, index } of before.matchAll(WORD)) {
    const address = word.search(ADDRESS);
    if (address >= 0 && /[\ufffc<]|!\[/.test(word.slice(address))) return index + address;
  }
  return before.length;
}
