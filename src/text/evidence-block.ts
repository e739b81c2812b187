import type { SpanEdit } from './splice.ts';

/** The place of our evidence in a pull request's description: at its top, between marks that no agent's text can hold. */

const OPENING = '<!-- strands-command:v1 evidence -->';
const CLOSING = '<!-- strands-command:v1 end of evidence -->';
/** Just before the closing mark, for `report`. */
const PASSED = '<!-- strands-command:v1 checks passed -->';

/** A check's output may quote the closing mark, which is why `framed` breaks it there. */
const BLOCK = new RegExp(`^${OPENING}\\r?\\n[\\s\\S]*?^${CLOSING}(?:\\r?\\n){0,2}`, 'm');

/** The characters that framing adds. */
export const FRAME_LENGTH = OPENING.length + PASSED.length + CLOSING.length + 13;

export function withEvidence(body: string, block: string, checksPass: boolean): string {
  const end = checksPass ? `${PASSED}\n${CLOSING}` : CLOSING;
  const framed = `${OPENING}\n${block.replaceAll('<!-- strands', '<!--\u200b strands')}\n\n---\n${end}\n\n`;
  return framed + withoutEvidence(body);
}

export function withoutEvidence(body: string): string {
  return body.includes(OPENING) ? body.replace(BLOCK, '') : body;
}

/** The block that this description has, with its frame; empty if it has none. */
export function evidenceIn(body: string): string {
  return BLOCK.exec(body)?.[0] ?? '';
}

export function showsPassingChecks(body: string): boolean {
  return evidenceIn(body).includes(PASSED);
}

/** The description with this block, which keeps only its verdict and its commit if the whole would be over `max`. */
export function withKeptEvidence(body: string, framed: string, max: number): string {
  const fits = framed.length + body.length <= max;
  return (fits ? framed : framed.replace(/^- [\s\S]*(?=^<sub>)/m, '')) + body;
}

/** Marks that an agent quotes in code would be cut out as ours, and with them perhaps the end of that code. */
export function withoutMarks(text: string): string {
  return [OPENING, CLOSING].reduce((rest, mark) => rest.replaceAll(mark, mark.replace(' -->', '\u200b -->')), text);
}

const OWN_WORDS = '(the agent’s own words)';
const LOOKALIKE =
  /^(?:[ \t>]{0,8}(?:#{1,6}[ \t]|\*\*|<(?:h\d|b|strong)>)[^\n]{0,40}?\bevidence\b|[^\n]*?\bmodel did not write\b)/gim;

/** Says whose they are, of the lines in an agent's prose that could pass for our block. */
export function labelLookalikes(prose: string): SpanEdit[] {
  return [...prose.matchAll(LOOKALIKE)]
    .map(({ index, 0: { length } }) => index + length)
    .filter((end) => !prose.startsWith(` ${OWN_WORDS}`, end))
    .map((end) => ({ start: end, end, text: ` ${OWN_WORDS}` }));
}
