import { expect, test } from 'vitest';
import { closest } from '../../src/text/spelling.ts';

test.each([
  ['reveiw', 'review'],
  ['revew', 'review'],
  ['refinne', 'refine'],
  ['inplemant', 'implement'],
  ['revise', undefined],
  ['', undefined],
  ['review'.repeat(10_000), undefined],
])('one slip in a short word and two in a long one are forgiven (%#)', (word, meant) => {
  expect(closest(word, ['refine', 'review', 'implement'])).toBe(meant);
});
