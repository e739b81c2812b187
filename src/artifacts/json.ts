import type * as z from 'zod';
import { Refusal } from '../errors.ts';

/** Nothing that we write nests half as deep, and deep nesting overflows the stack of whatever walks it later. */
const MAX_DEPTH = 16;

function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => nestsWithin(inner, depth - 1));
}

/** Parses text from an artifact. A Refusal names `what` and the first fault, and quotes none of the text. */
export function parseJson<T>(text: string, schema: z.ZodType<T>, what: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new Refusal(`${what} is not JSON.`);
  }
  if (!nestsWithin(value, MAX_DEPTH)) throw new Refusal(`${what} nests more than ${MAX_DEPTH} levels deep.`);
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Refusal(`${what} is malformed at ${issue?.path.join('.').slice(0, 100) || 'its top'}: ${issue?.message}.`);
}
