import { findCode } from '../text/code.ts';
import { tokenise } from '../text/markdown.ts';
import { blank, spanOf, splice } from '../text/splice.ts';

/** A write that creates an item has the id `new-N`, and `#new-N` stands for that item until it has a number. */

const PLACEHOLDER = /(?<![\w/&])#new-\d+(?![\w-])/g;

export function creatingId(ordinal: number): string {
  return `new-${ordinal}`;
}

export function idOf(placeholder: string): string {
  return placeholder.slice(1);
}

export function fillPlain(text: string, fill: (placeholder: string) => string): string {
  return text.replace(PLACEHOLDER, fill);
}

export function fillMarkdown(markdown: string, fill: (placeholder: string) => string): string {
  if (markdown.search(PLACEHOLDER) < 0) return markdown;
  const found = [...blank(markdown, findCode(markdown, tokenise(markdown)).code).matchAll(PLACEHOLDER)];
  return splice(
    markdown,
    found.map((match) => ({ ...spanOf(match), text: fill(match[0]) })),
  );
}
