import { isUtf8 } from 'node:buffer';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { UserError } from '../errors.ts';

/** GitHub's own limit, so that a file stands for an issue that could exist. */
const MAX_BODY = 65_536;

const FRONT_MATTER = /^---[ \t]*\n[\w-]+:.*?\n---[ \t]*(?:\n|$)/s;

/** An issue written as Markdown: the first heading is its title, and all else is its body. */
export function parseIssueFile(bytes: Uint8Array, file: string): { title: string; body: string } {
  const text = new TextDecoder().decode(bytes);
  if (text.length > MAX_BODY) {
    throw new UserError(`${file} has ${text.length} characters, and an issue holds at most ${MAX_BODY}. Shorten it.`);
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw new UserError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  // An issue template's front matter would read as a heading, and a heading with a no-break space, or none, would not.
  const markdown = text
    .replace(/\r\n?/g, '\n')
    .replace(FRONT_MATTER, '')
    .replace(/^(#{1,6})\u00a0/m, '$1 ')
    .replace(/^(\s*#)(?=\p{L})/u, '$1 ');
  const heading = fromMarkdown(markdown).children.find((node) => node.type === 'heading');
  const words = heading?.children ?? [];
  const title = markdown.slice(words[0]?.position?.start.offset, words.at(-1)?.position?.end.offset ?? 0);
  if (!heading?.position || !title) {
    throw new UserError(`${file} has no heading to use as the issue's title. Start it with a line like "# Fix login".`);
  }
  const around = [markdown.slice(0, heading.position.start.offset), markdown.slice(heading.position.end.offset)];
  const body = around.map((part) => part.replace(/^\s*\n/, '').trimEnd()).filter(Boolean);
  return { title: title.replace(/\s+/g, ' '), body: body.join('\n\n') };
}
