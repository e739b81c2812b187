import { UserError } from '../errors.ts';

/** The number in an input, as people type it: `12`, or ` #12 `. */
export function itemNumber(text: string, input: string): number {
  const digits = /^#?0*([1-9]\d{0,8})$/.exec(text.trim())?.[1];
  if (digits) return Number(digits);
  throw new UserError(`The input ${input} must be the number of an issue or pull request, such as 12, not "${text}".`);
}
