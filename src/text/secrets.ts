import { type Span, spanOf, splice } from './splice.ts';
import { tokensIn } from './token-shapes.ts';

export const REDACTED = '[REDACTED]';

/** A shorter value turns up by chance in ordinary text, which redacting it would ruin. */
const MIN_LENGTH = 8;

/** The secrets that this process knows, and the shapes of those that it does not. */
export class Secrets {
  readonly #known = new Set<string>();
  readonly #spellings = new Set<string>();
  readonly #onAdd: (secret: string) => void;

  /** `onAdd` hears of each secret as soon as it is known, to mask it in the job's log. */
  constructor(onAdd: (secret: string) => void = () => {}) {
    this.#onAdd = onAdd;
  }

  add(secret: string | undefined): void {
    if (!secret?.trim() || this.#known.has(secret)) return;
    this.#known.add(secret);
    this.#onAdd(secret);
    if (secret.trim().length >= MIN_LENGTH) for (const spelling of spellingsOf(secret)) this.#spellings.add(spelling);
  }

  redact(text: string): string {
    return withoutSpans(text, this.#matches(text));
  }

  /** For showing some lines by their numbers. A line that is part of an earlier line's mark is null. */
  redactLines(text: string): (string | null)[] {
    const breaks = this.masked(text)
      .map((secret) => secret.split('\n').length - 1)
      .values();
    return this.redact(text)
      .split(/\r?\n/)
      .flatMap((line) => {
        const joinedLines = breaks.take(line.split(REDACTED).length - 1).reduce((sum, count) => sum + count, 0);
        return [line, ...Array<null>(joinedLines).fill(null)];
      });
  }

  /** Each string of a JSON value by itself: in JSON text, escapes would hide a secret or be cut in two. */
  redactIn<Value>(value: Value): Value {
    return mapStrings(value, (text) => this.redact(text));
  }

  /** Spares what only has a token's shape, for a value that may repeat what a person wrote. */
  redactKnownIn<Value>(value: Value): Value {
    return mapStrings(value, (text) => withoutSpans(text, this.#knownMatches(text)));
  }

  /** What each mark in the redacted text stands for. One that was there already stands for itself. */
  masked(text: string): string[] {
    const marks = [...text.matchAll(/\[REDACTED\]/g)].map(spanOf);
    const spans = [...joined(this.#matches(text)), ...marks].sort((a, b) => a.start - b.start);
    return spans.map(({ start, end }) => text.slice(start, end));
  }

  /** Each secret in the text, as it is spelt there. One at a time, since a file may hold half a million. */
  find(text: string): IteratorObject<string> {
    return this.#matches(text).map(({ start, end }) => text.slice(start, end));
  }

  foundIn(text: string): boolean {
    return !this.#matches(text).next().done;
  }

  *#matches(text: string): Generator<Span> {
    yield* tokensIn(text);
    yield* this.#knownMatches(text);
  }

  *#knownMatches(text: string): Generator<Span> {
    for (const spelling of this.#spellings) {
      for (let start = text.indexOf(spelling); start >= 0; start = text.indexOf(spelling, start + spelling.length)) {
        yield { start, end: start + spelling.length };
      }
    }
  }
}

/** Overlapping finds are joined: replacing one of them first would leave a part of the other. */
function joined(matches: Iterable<Span>): Span[] {
  const spans: Span[] = [];
  for (const span of [...matches].sort((a, b) => a.start - b.start)) {
    const last = spans.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else spans.push(span);
  }
  return spans;
}

function withoutSpans(text: string, matches: Iterable<Span>): string {
  return splice(
    text,
    joined(matches).map((span) => ({ ...span, text: REDACTED })),
  );
}

function mapStrings<Value>(value: Value, map: (text: string) => string): Value {
  if (typeof value === 'string') return map(value) as Value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map)) as Value;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [map(key), mapStrings(item, map)])) as Value;
}

/** A secret as programs print it by accident: in a URL, in JSON, in a hex dump, or inside a base64 header. */
function spellingsOf(secret: string): string[] {
  const value = secret.trim();
  const bytes = Buffer.from(value);
  const hex = bytes.toString('hex');
  const json = JSON.stringify(value).slice(1, -1);
  // Base64 spells bytes in three ways, by their offset. The characters at each end also depend on the neighbours.
  const base64 = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const base64url = base64.map((text) => text.replaceAll('+', '-').replaceAll('/', '_'));
  const inUrl = encodeURIComponent(value.toWellFormed());
  return [value, json, json.replaceAll('/', '\\/'), inUrl, hex, hex.toUpperCase(), ...base64, ...base64url];
}
