import { attributesOf, type Markup, markupIn, resolveEscapes } from './html.ts';
import { invisibleIn } from './invisible.ts';
import { codeIn, ofType, type Token, tokenise } from './markdown.ts';
import { blank, type Span, splice } from './splice.ts';

/** Without one of these, Markdown hides nothing, and most comments need no parsing. */
const MAY_HIDE = /[<[|&]|(?:```|~~~)[ \t]*[^\s`~]+[ \t]+\S/;

/** Tag characters and variation selectors map to bytes, so a run of them can hold a whole message. */
const CARRIES_TEXT = /[\u{e0000}-\u{e0fff}]|\p{Variation_Selector}/u;

/** What documentation tools put after a fence's language: `title="a.ts"`, `{1,3}`. */
const FENCE_SETTINGS = /^(?:(?:\w+=\S+|\{[\d,-]+\})(?:\s+|$))+$/;

/** Drops from somebody's Markdown what a reader of the page cannot see, before a model reads it. */
export function sanitiseInbound(markdown: string): string {
  const invisible = invisibleIn(markdown);
  if (invisible.length === 0 && !MAY_HIDE.test(markdown)) return markdown;
  const tokens = tokenise(markdown);
  const textOf = ({ start, end }: Span) => markdown.slice(start, end);
  const prose = resolveEscapes(blank(markdown, codeIn(tokens)));

  const hidden: Span[] = [
    ...invisibleIn(prose.text).map(({ start, end }) => ({
      start: prose.offsets[start] ?? 0,
      end: prose.offsets[end] ?? 0,
    })),
    // Code keeps its other invisible characters: one of them may be the very bug that is reported.
    ...invisible.filter((run) => CARRIES_TEXT.test(textOf(run))),
    ...hiddenMarkup(markdown, markupIn(markdown, tokens)),
    ...ofType(tokens, 'resourceTitle', 'definitionTitle'),
    ...ofType(tokens, 'labelText').filter(({ parent }) => isInlineImage(parent?.parent, markdown)),
    ...ofType(tokens, 'codeFencedFenceMeta').filter((meta) => !FENCE_SETTINGS.test(textOf(meta))),
    ...unusedDefinitions(tokens, textOf),
    ...surplusCells(tokens),
  ];
  return splice(
    markdown,
    hidden.map(({ start, end }) => ({ start, end, text: '' })),
  );
}

function isInlineImage(token: Token | undefined, markdown: string): boolean {
  return token?.type === 'image' && markdown[token.end - 1] === ')';
}

function* hiddenMarkup(markdown: string, found: readonly Markup[]): Generator<Span> {
  let hiddenTo = 0;
  for (const markup of found) {
    const { kind, start, text, token } = markup;
    if (start < hiddenTo) continue;
    if (kind === 'comment') yield markup;
    else if (kind === 'tag') yield* attributesOf(markup).filter(({ name }) => !['href', 'src', 'open'].includes(name));
    else if (token.type !== 'unparsed') {
      // A browser shows nothing of a declaration or a broken tag up to its `>`, nor anything after an open comment.
      const rest = markdown.slice(start + text.length, token.end);
      const close = markdown.startsWith('<!--', start) ? -1 : rest.indexOf('>');
      hiddenTo = close < 0 ? token.end : start + text.length + close + 1;
      yield { start, end: hiddenTo };
    }
  }
}

/** `[//]: # (text)` is the usual way to hide a comment in Markdown. Of two with one label, only the first is used. */
function unusedDefinitions(tokens: readonly Token[], textOf: (span: Span) => string): Token[] {
  const labelOf = (token: Token) =>
    `${token.type.startsWith('gfmFootnote') ? '^' : ''}${textOf(token).trim().replace(/\s+/g, ' ').toLowerCase()}`;
  const used = new Set(ofType(tokens, 'labelText', 'referenceString', 'gfmFootnoteCallString').map(labelOf));
  return ofType(tokens, 'definitionLabelString', 'gfmFootnoteDefinitionLabelString')
    .filter((label) => !used.delete(labelOf(label)))
    .flatMap(({ parent }) => parent?.parent ?? []);
}

/** GitHub drops the cells of a row that go beyond the table's header. */
function surplusCells(tokens: readonly Token[]): Token[] {
  let columns = 0;
  let column = 0;
  return tokens.filter(({ type }) => {
    if (type === 'table') columns = 0;
    if (type === 'tableHeader') columns++;
    if (type === 'tableRow') column = 0;
    return type === 'tableData' && ++column > columns;
  });
}
