import type { Audience } from './audience.ts';
import { attributesOf, type Markup, resolveEscapes } from './html.ts';
import { ofType, type Token } from './markdown.ts';
import type { Edit } from './splice.ts';

/** An image is fetched as soon as anybody opens the page, so its address can carry data out with no click. */

/** Not `camo.`, which fetches from any host. */
const CONTENT_HOST = /^(?:raw|avatars|user-images|private-user-images)\.githubusercontent\.com$/;
const CONTENT_PATH = /^\/(?:user-attachments|[^/]+\/[^/]+\/(?:blob|raw|assets|actions|issues))\//;
const HARMLESS_ATTRIBUTES = ['alt', 'title', 'width', 'height', 'align'];

function isOnGitHub(written: string, { serverUrl, repository }: Audience): boolean {
  const address = resolveEscapes(written).text;
  // Browsers and GitHub's renderer disagree on where the host ends in an address with one of these.
  if (/[\\\s\p{Cc}]/u.test(written + address)) return false;
  const url = URL.parse(address, `${serverUrl}/${repository}/issues/`);
  if (!url || url.username || url.password) return false;
  return url.origin === URL.parse(serverUrl)?.origin ? CONTENT_PATH.test(url.pathname) : CONTENT_HOST.test(url.host);
}

/** Turns each Markdown image into a link, unless it gives an address on GitHub in place. */
export function unlinkImages(markdown: string, tokens: readonly Token[], audience: Audience): Edit[] {
  const allowed = new Set(
    ofType(tokens, 'resourceDestinationString')
      .filter(({ start, end }) => isOnGitHub(markdown.slice(start, end), audience))
      .map(({ parent }) => parent?.parent?.parent?.parent),
  );
  return ofType(tokens, 'image')
    .filter((image) => !allowed.has(image))
    .map(({ start }) => ({ start, end: start + 1, text: markdown[start - 1] === '!' ? ' ' : '' }));
}

export function isGitHubImage(tag: Markup, audience: Audience): boolean {
  return (
    /^<img\s/i.test(tag.text) &&
    attributesOf(tag).every(({ name, value }) =>
      name === 'src' ? isOnGitHub(value, audience) : HARMLESS_ATTRIBUTES.includes(name),
    )
  );
}
