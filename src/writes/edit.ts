import { splitMarkers, WRITTEN, withMarkers } from '../github/markers.ts';
import type { Audience } from '../text/audience.ts';
import { sanitiseInbound } from '../text/inbound.ts';
import { sanitiseOutbound } from '../text/outbound.ts';
import type { Delivery } from './delivery.ts';
import { MAX_BODY_LENGTH } from './fields.ts';
import type { Applied } from './kind.ts';

/** Editing an issue or a pull request, without losing what a person wrote there during the run. */

interface Texts {
  title?: string | null | undefined;
  body?: string | null | undefined;
}

export interface Edit {
  number: number;
  wanted: Texts;
  stored: { title: string; body?: string | null; html_url: string };
  /** Whether `send` has other fields to change. */
  changesMore: boolean;
  send(texts: { title?: string; body?: string }): Promise<unknown>;
}

/** Two edits of one text become one, or the second would take the first for a person's. */
export function combineEdits<Input extends Texts>(earlier: Input, later: Input): Input | undefined {
  if (!(earlier.title && later.title) && !(earlier.body?.trim() && later.body?.trim())) return undefined;
  const given = Object.entries(later).filter(([, value]) => String(value ?? '').trim());
  return { ...earlier, ...Object.fromEntries(given) };
}

export async function applyEdit(
  { number, wanted, stored, changesMore, send }: Edit,
  delivery: Delivery,
): Promise<Applied> {
  const { target } = delivery.task;
  const storedBody = stored.body ?? '';
  // Only of the triggering item is it known how it stood at the command.
  const atCommand = number === target.number ? target : { title: stored.title, body: storedBody };
  const newTitle = wanted.title && wanted.title.trim() !== stored.title ? wanted.title : undefined;
  const title = stored.title === atCommand.title ? newTitle : undefined;
  const merged = wanted.body?.trim() ? merge(atCommand.body, storedBody, wanted.body, delivery.audience) : undefined;
  const body = typeof merged === 'string' ? keepMarkers(merged, storedBody, delivery) : storedBody;

  if (title || body !== storedBody || changesMore)
    await send({ ...(title && { title }), ...(body !== storedBody && { body }) });
  if (merged === null) {
    const heading = 'The description was edited during the run, so it stays as it is. The agent proposed this one:';
    const url = await delivery.comment(number, `${heading}\n\n---\n\n${wanted.body}`);
    throw new Error(`Somebody edited the description during the run, so the new one is in a comment: ${url}`);
  }
  return {
    url: stored.html_url,
    ...(newTitle && !title && { reason: 'The title that somebody set during the run stays.' }),
  };
}

/**
 * Where the new body holds the old one as the agent read it, the stored text goes in that place: with a person's
 * edit, and with all that sanitising took out. Null if there is an edit and no such place.
 */
function merge(atCommand: string, storedBody: string, wanted: string, audience: Audience): string | null {
  const stored = splitMarkers(storedBody).text.trim();
  if (normal(stored) === normal(wanted)) return stored;
  const edited = normal(stored) !== normal(splitMarkers(atCommand).text);
  const otherwise = edited ? null : wanted;

  const read = normal(sanitiseOutbound(sanitiseInbound(atCommand), audience));
  const text = `\n${normal(wanted)}\n`;
  const at = read === '' ? 0 : text.indexOf(`\n${read}\n`);
  if (at < 0 || (read === '' && !edited)) return otherwise;
  const before = text.slice(1, at + 1);
  const after = (read === '' ? `\n${text}` : text.slice(at + 1 + read.length)).trimEnd();
  // An earlier attempt has made this edit already.
  if (edited && [before, after].every((part) => normal(stored).includes(part.trim()))) return stored;

  // The stored text must not change how the agent's is read, as an open fence would.
  const merged = before + stored + after;
  const isApart = sanitiseOutbound(merged, audience) === before + sanitiseOutbound(stored, audience) + after;
  return isApart && merged.length <= MAX_BODY_LENGTH ? merged : otherwise;
}

function normal(text: string): string {
  return text.replace(/[ \t]*\r?\n/g, '\n').trim();
}

/** The item's key must outlive the edit, or a replay would create it again. So must the fact of untrusted input. */
function keepMarkers(text: string, storedBody: string, { written }: Delivery): string {
  const earlier = WRITTEN.read(storedBody);
  if (!earlier && !written.untrusted) return text;
  const untrusted = written.untrusted || earlier?.untrusted === true;
  return withMarkers(text, WRITTEN.write({ key: earlier?.key ?? written.key, untrusted }));
}
