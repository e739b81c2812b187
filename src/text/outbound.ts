import type { Audience } from './audience.ts';
import { type Markup, markupIn } from './html.ts';
import { isGitHubImage, unlinkImages } from './images.ts';
import { codeIn, ofType, type Token, tokenise } from './markdown.ts';
import { codeBlock, ZERO_WIDTH_SPACE } from './quote.ts';
import { closingsIn, mentionsIn } from './references.ts';
import { blank, type Edit, type Span, splice } from './splice.ts';

/** An edit can change how the rest is parsed, so the result is checked again. Honest text settles in one round. */
const MAX_ROUNDS = 4;

/** Tags that load media, or inside which a browser ignores the tags that mark code; and our own markers. */
const UNSAFE_MARKUP =
  /^<(?:(?:img|image|source|video|audio|svg|math|select|noscript|template|frameset)(?![\w-])|!--\s*strands)/i;

/**
 * Makes Markdown safe to publish: it pages nobody outside the conversation, closes no other issue, loads no outside
 * image, holds no marker or secret, and leaves nothing open that would swallow what follows it. All else is unchanged.
 */
export function sanitiseOutbound(markdown: string, audience: Audience): string {
  const redacted = audience.secrets.redact(markdown);
  let text = redacted;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const edits = unsafeParts(text, audience);
    if (edits.length === 0) return text;
    text = splice(text, edits);
  }
  return codeBlock(redacted);
}

/** For titles and commit messages, in which GitHub finds mentions and closing keywords but renders no Markdown. */
export function sanitisePlain(text: string, audience: Audience): string {
  const redacted = audience.secrets.redact(text);
  return splice(redacted, disarm({ mentions: redacted, closings: redacted }, '\u200b', audience));
}

/** Stands for whatever is published after the text. If it is not read as code, the text has left something open. */
const SEQUEL = '\n\n`sequel`';

function unsafeParts(markdown: string, audience: Audience): Edit[] {
  const source = markdown + SEQUEL;
  const tokens = tokenise(source);
  const unparsed = ofType(tokens, 'unparsed');
  if (unparsed.length > 0) {
    return unparsed.map(({ start, end }) => ({ start, end, text: `${codeBlock(markdown.slice(start, end))}\n` }));
  }
  const open = tokens.find(({ start, end }) => start < markdown.length && end === source.length);
  if (open) return [close(open, tokens, markdown)];

  const markup = markupIn(source, tokens);
  const prose = blank(markdown, codeIn(tokens).slice(0, -1));
  const links = markup.filter(({ text }) => /^<a href="[^\s"<>]*">$/i.test(text));
  const addresses = ofType(tokens, 'autolink', 'literalAutolinkHttp', 'resourceDestination', 'definitionDestination');
  const images = markup.filter((tag) => isGitHubImage(tag, audience));
  const unsafe = markup.filter(({ kind, text }) => kind === 'other' || UNSAFE_MARKUP.test(text));
  const mentions = blank(prose, [...addresses, ...links, ...images]);
  return [
    ...disarm({ mentions, closings: prose }, ZERO_WIDTH_SPACE, audience),
    ...unlinkImages(markdown, tokens, audience),
    ...[...new Set(unsafe).difference(new Set(images))].map(showAsText),
    ...closeDetails(markdown, markup),
  ];
}

function disarm(within: { mentions: string; closings: string }, separator: string, audience: Audience): Edit[] {
  const people = new Set(audience.people.map((login) => login.toLowerCase()));
  const here = audience.repository.toLowerCase();
  return [
    ...mentionsIn(within.mentions).filter(({ login }) => login === null || !people.has(login)),
    ...closingsIn(within.closings).filter(
      ({ repository, number }) => (repository ?? here) !== here || !audience.issues.includes(number),
    ),
  ].map(({ breakAt }) => ({ start: breakAt, end: breakAt, text: separator }));
}

function showAsText({ start }: Span): Edit {
  return { start, end: start + 1, text: '&lt;' };
}

/** Only a fence and a block of raw HTML run on past a blank line. */
function close(block: Token, tokens: readonly Token[], markdown: string): Edit {
  const fence = ofType(tokens, 'codeFencedFenceSequence').find(({ parent }) => parent?.parent === block);
  if (!fence) return showAsText({ ...block, start: markdown.indexOf('<', block.start) });
  return append(markdown, `${markdown.endsWith('\n') ? '' : '\n'}${markdown.slice(fence.start, fence.end)}`);
}

function closeDetails(markdown: string, markup: readonly Markup[]): Edit[] {
  let depth = 0;
  for (const { text } of markup) {
    if (/^<details(?![\w-])/i.test(text)) depth++;
    else if (/^<\/details(?![\w-])/i.test(text)) depth = Math.max(depth - 1, 0);
  }
  return depth > 0 ? [append(markdown, `\n\n${'</details>'.repeat(depth)}`)] : [];
}

function append(markdown: string, text: string): Edit {
  return { start: markdown.length, end: markdown.length, text };
}
