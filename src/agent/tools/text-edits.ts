/** Edits work on bytes, so that all else in a file, its encoding and its line endings included, stays as it was. */

export interface Edit {
  content: Buffer;
  /** The first and last lines of the new text, from 1. */
  range: [number, number];
}

/** In latin1 each byte is one character, so string functions can search and splice any file without loss. */
function asBytes(text: string | Buffer): string {
  return Buffer.from(text).toString('latin1');
}

export function replaceOnce(file: Buffer, oldText: string, newText: string): Edit {
  const source = asBytes(file);
  // The model reads and writes "\n" whatever the file has. A "\r" that it does write is meant.
  const literal = oldText.includes('\r');
  const searched = literal ? source : source.replaceAll('\r\n', '\n');
  const wanted = asBytes(oldText);
  const found = searched.indexOf(wanted);
  if (found < 0) throw new Error('old_str is not in the file. It must match exactly, whitespace included.');
  const again = searched.indexOf(wanted, found + 1);
  if (again >= 0) {
    const lines = `${lineAt(searched, found)} and ${lineAt(searched, again)}`;
    throw new Error(`old_str is in the file more than once, first at lines ${lines}. Add text around it.`);
  }
  const start = literal ? found : skip(source, 0, found);
  const end = literal ? found + wanted.length : skip(source, start, wanted.length);
  return splice(source, start, end, literal ? newText : withEnding(newText, endingNear(source, start)));
}

export function insertAfter(file: Buffer, line: number, text: string): Edit {
  const source = asBytes(file);
  const lines = source.match(/[^\n]*\n|[^\n]+/g) ?? [];
  if (line > lines.length) throw new Error(`insert_line is ${line}, but the file has ${lines.length} lines.`);
  const start = line === 0 && source.startsWith(BOM) ? BOM.length : lines.slice(0, line).join('').length;
  const body = text.replace(/\r?\n$/, '');
  const whole = line > 0 && source[start - 1] !== '\n' ? `\n${body}` : `${body}\n`;
  return splice(source, start, start, withEnding(whole, endingNear(source, start)));
}

const BOM = asBytes('\uFEFF');

/** The offset `count` characters on, where "\r\n" counts as one. */
function skip(source: string, from: number, count: number): number {
  let offset = from;
  for (let left = count; left > 0; left--) offset += source.startsWith('\r\n', offset) ? 2 : 1;
  return offset;
}

function endingNear(source: string, offset: number): string {
  const next = source.indexOf('\n', offset);
  return source[(next < 0 ? source.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}

function withEnding(text: string, ending: string): string {
  return ending === '\n' ? text : text.replace(/\r?\n/g, ending);
}

function lineAt(source: string, offset: number): number {
  return source.slice(0, offset).split('\n').length;
}

function splice(source: string, start: number, end: number, text: string): Edit {
  const first = lineAt(source, start);
  return {
    content: Buffer.from(source.slice(0, start) + asBytes(text) + source.slice(end), 'latin1'),
    range: [first, first + text.trimEnd().split('\n').length - 1],
  };
}
