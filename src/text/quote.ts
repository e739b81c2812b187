/** Ways to put anybody's text into Markdown so that it stays text. */
import { cutBeforeToken } from './token-shapes.ts';

function longestBacktickRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

function oneLine(text: string): string {
  return text.replace(/[\r\n]+/g, ' ');
}

/** Inline code, on one line. In a table cell use `escapeMarkdown`: a `|` ends the cell even inside code. */
export function codeSpan(text: string): string {
  const ticks = '`'.repeat(longestBacktickRun(text) + 1);
  const content = oneLine(text) || ' ';
  const padding = /^[` ]|[` ]$/.test(content) && content.trim() ? ' ' : '';
  return `${ticks}${padding}${content}${padding}${ticks}`;
}

export function codeBlock(text: string, language = ''): string {
  const fence = '`'.repeat(Math.max(3, longestBacktickRun(text) + 1));
  return `${fence}${language}\n${text}${text.endsWith('\n') ? '' : '\n'}${fence}`;
}

/** GitHub finds mentions and references after it has rendered the text, so no backslash stops them. This does. */
export const ZERO_WIDTH_SPACE = '&#8203;';

/** One line that renders as written: no markup, mention, issue reference or end of a table cell. */
export function escapeMarkdown(text: string): string {
  const escaped = oneLine(text)
    .trim()
    .replace(/[\\`*_~[\]<>&|$]|^[#+=-]|(?<=^\d{1,9})[.)](?= |$)/g, '\\$&')
    .replace(/@(?=[a-z\d])|#(?=\d)|\bGH-(?=\d)|:(?=\/\/)|\bwww(?=\.)/gi, `$&${ZERO_WIDTH_SPACE}`);
  // Even an escaped backslash takes the `|` that follows it out of a table's syntax.
  return escaped.endsWith('\\') ? escaped + ZERO_WIDTH_SPACE : escaped;
}

/** A collapsed section. `summary` is plain text. */
export function details(summary: string, markdown: string): string {
  const inert = oneLine(summary).replace(/[&<>]|[@#](?=\w)/g, (character) => {
    const entity = `&#${character.charCodeAt(0)};`;
    return '@#'.includes(character) ? `${character}${ZERO_WIDTH_SPACE}` : entity;
  });
  return `<details><summary>${inert}</summary>\n\n${markdown}\n\n</details>`;
}

/** At most `max` UTF-16 units, never half of a character or a token. It can open a fence, so cut before you sanitise. */
export function truncate(text: string, max: number): string {
  if (text.length <= max) return text;
  return `${text.slice(0, cutBeforeToken(text, max - 1)).replace(/[\ud800-\udbff]$/, '')}…`;
}
