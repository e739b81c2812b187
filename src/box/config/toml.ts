import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { UserError } from '../../errors.ts';
import { closest } from '../../text/spelling.ts';

const MAX_BYTES = 64 * 1024;

const KINDS: Record<string, string> = {
  string: 'text in quotes',
  number: 'a number, without quotes',
  int: 'a whole number',
  array: 'a list in square brackets',
  tuple: 'a list in square brackets',
  object: 'a table',
  record: 'a table',
};

type KeyPath = readonly PropertyKey[];

/** A table in which an unknown key is an error. `hints` explain keys that a user has reason to try. */
export function table<Shape extends z.ZodRawShape>(shape: Shape, hints: Readonly<Record<string, string>> = {}) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== 'unrecognized_keys') return undefined;
      const [key = ''] = issue.keys;
      const near = closest(key.toLowerCase(), known);
      const hint = Object.hasOwn(hints, key) ? hints[key] : near && `Did you mean ${near}?`;
      return `is an unknown key. ${hint ?? `The keys here are ${known.join(', ')}.`}`;
    },
  });
}

/** For a transform: reports a fault in the value, or in a key of it. */
export function refuser(context: z.RefinementCtx) {
  return (message: string, ...path: PropertyKey[]): never => {
    context.addIssue({ code: 'custom', message, path });
    return z.NEVER;
  };
}

/** Parses and checks a TOML file. Each fault is a line that starts with `file:line` and the key. */
export function parseToml<Value>(source: string, file: string, schema: z.ZodType<Value>): Value {
  if (Buffer.byteLength(source) > MAX_BYTES) {
    throw new UserError(`${file} is larger than ${MAX_BYTES / 1024} KiB. Move long commands into a script.`);
  }
  const text = source.replaceAll('\r\n', '\n');
  const result = schema.safeParse(parseSyntax(text, file), { error: describe });
  if (result.success) return result.data;

  // A misspelt key is also a missing one, and the spelling is the cause.
  const unknown = result.error.issues.filter(({ code }) => code === 'unrecognized_keys');
  const faults = (unknown.length > 0 ? unknown : result.error.issues).slice(0, 5).map((issue) => {
    const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    const message = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message;
    return `${file}:${lineOf(text, path)}: ${z.core.toDotPath(path)} ${message}`;
  });
  throw new UserError(faults.join('\n'));
}

function parseSyntax(text: string, file: string): unknown {
  // Another encoding's accents are decoded as U+FFFD, which does no harm in a comment.
  const garbled = text.split('\n').findIndex((line) => line.includes('\0') || /^[^#]*\ufffd/.test(line));
  if (garbled >= 0) throw new UserError(`${file}:${garbled + 1}: this is not UTF-8 text. Save the file as UTF-8.`);
  if (/\r(?!\n)/.test(text)) throw new UserError(`${file} has lines that end in CR alone. Save it with LF or CRLF.`);
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    const line = text.split('\n')[error.line - 1] ?? '';
    const fix = /[“”‘’\u00a0]/.test(line)
      ? 'Use straight quotes and plain spaces.'
      : 'Write each key once, as key = "value", with text in quotes.';
    throw new UserError(
      `${file}:${error.line}: this is not valid TOML: ${cause}. ${fix}\n${error.codeblock.trimEnd()}`,
    );
  }
}

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type') {
    return `${issue.input === undefined ? 'is missing. Add it, as' : 'must be'} ${KINDS[issue.expected] ?? issue.expected}.`;
  }
  if (issue.code === 'invalid_value')
    return `must be ${issue.values.map((value) => JSON.stringify(value)).join(' or ')}.`;
  const isNumber = typeof issue.input === 'number';
  if (issue.code === 'too_small')
    return isNumber ? `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.` : 'must not be empty.';
  if (issue.code !== 'too_big') return undefined;
  return isNumber ? `must be at most ${issue.maximum}.` : `is longer than ${issue.maximum} characters.`;
}

/**
 * The parser keeps no positions, so this finds the shortest start of the file that defines the key, or the nearest
 * table around a missing one. In a value of several lines it then looks for the entry itself.
 */
function lineOf(text: string, path: KeyPath): number {
  const lines = text.split('\n');
  const value = valueAt(text, path);
  if (value === undefined) return lineOf(text, path.slice(0, -1));
  if (path.length === 0) return 1;
  let start = 0;
  for (let end = 1; end <= lines.length; end++) {
    const found = valueAt(lines.slice(0, end).join('\n'), path);
    if (found === undefined) start = end;
    if (found === undefined || found === null) continue;
    const entry = typeof path.at(-1) === 'number' ? String(value) : String(path.at(-1));
    const offset = lines.slice(start, end).findIndex((line) => line.includes(entry));
    return start + 1 + Math.max(0, offset);
  }
  return 1;
}

/** Undefined if the text lacks the key; null if it ends inside a value. */
function valueAt(text: string, path: KeyPath): unknown {
  try {
    return path.reduce<unknown>((value, key) => Reflect.get(Object(value), key), parse(text));
  } catch {
    return null;
  }
}
