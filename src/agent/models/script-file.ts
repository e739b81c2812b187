import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { messageOf, UserError } from '../../errors.ts';

const FORM = '[{"text": "Looking.", "tools": [{"name": "shell", "input": {"command": "ls"}}]}, {"text": "Done."}]';

const ScriptCall = z.strictObject({ name: z.string().min(1), input: z.json().default({}) });
const Turn = z
  .strictObject({ text: z.string().optional(), tools: z.array(ScriptCall).optional() })
  .refine(({ text, tools }) => text !== undefined || tools !== undefined, 'A turn needs "text", "tools" or both');
const Script = z.array(Turn).min(1, 'It has no turns');
export type Script = z.infer<typeof Script>;

export async function readScript(file: string): Promise<Script> {
  const broken = (cause: string) =>
    new UserError(`The script ${file} ${cause}. A script is a JSON list of turns: ${FORM}`);
  const bytes = await readFile(file).catch((error) => {
    throw broken(`cannot be read: ${messageOf(error)}`);
  });
  if (!isUtf8(bytes) || bytes.includes(0)) throw broken('is not UTF-8 text; save it as UTF-8');
  const text = new TextDecoder().decode(bytes);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    const fix = /[“”\u00a0]/.test(text) ? '. Use straight quotes and plain spaces' : '';
    throw broken(`is not valid JSON: ${messageOf(error)}${fix}`);
  }
  const { data, error } = Script.safeParse(json);
  if (data) return data;
  const [{ path: [turn, ...field] = [], message = '' } = {}] = error.issues;
  const where =
    turn === undefined
      ? ''
      : ` in turn ${Number(turn) + 1}${field.length > 0 ? `, at ${z.core.toDotPath(field)}` : ''}`;
  throw broken(`is wrong${where}: ${message}`);
}
