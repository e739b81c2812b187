import { isMap, isScalar, isSeq, LineCounter, type Node, parseDocument } from 'yaml';
import * as z from 'zod';
import { messageOf, UserError } from '../errors.ts';
import { closest } from '../text/spelling.ts';
import { type PolicyVerdict, VERDICTS } from './explain.ts';
import type { Question } from './question.ts';
import type { PolicySource } from './rule.ts';

export const POLICY_TESTS_PATH = '.github/strands/policy-tests.yml';

/** One entry of the file that `policy test` runs. */
export interface Expectation {
  /** `file:line`. */
  place: string;
  verdict: PolicyVerdict;
  question: Question;
  /** A rule that must be among those that decide. */
  rule: string | undefined;
  agent: string | undefined;
}

const KEYS = [...VERDICTS, 'rule', 'agent', 'set'];
const EXAMPLE = '"- deny: git:push CODEOWNERS"';
const MAX_BYTES = 1024 * 1024;

const Word = z.string('takes one name').trim().min(1, 'is empty');
const Words = z.union([z.string().trim(), z.array(z.string())], 'takes text, or a list of words');
const Entry = z.object({
  permit: Words.optional(),
  deny: Words.optional(),
  held: Words.optional(),
  rule: Word.optional(),
  agent: Word.optional(),
  set: z.record(z.string(), Words, 'takes fields and values, as in { untrusted_input: true }').default({}),
});

export function readExpectations({ file, text }: PolicySource): Expectation[] {
  if (Buffer.byteLength(text) > MAX_BYTES) throw new UserError(`${file} is over 1 MB. Split it.`);
  if (text.includes('\0') || text.includes('\ufffd')) throw new UserError(`${file} is not UTF-8. Save it as UTF-8.`);
  const clean = text.replace(/\r\n?/g, '\n').normalize();
  const lineCounter = new LineCounter();
  // The failsafe schema keeps `no`, `010` and `1.10` as they were typed.
  const document = parseDocument(clean, {
    schema: 'failsafe',
    lineCounter,
    prettyErrors: false,
  });
  const placeAt = (offset = 0) => `${file}:${lineCounter.linePos(offset).line}`;
  const fix = /^ *\t|\u00a0/m.test(clean)
    ? 'Use plain spaces, and no tabs or no-break spaces.'
    : `Write each case as ${EXAMPLE}.`;
  for (const { pos, message } of document.errors) {
    throw new UserError(`${placeAt(pos[0])}: this is not YAML. ${message}. ${fix}`);
  }
  if (!isSeq<Node>(document.contents) || document.contents.items.length === 0) {
    throw new UserError(`${file} holds no list of cases. ${fix}`);
  }
  return document.contents.items.map((node) => {
    const place = placeAt(node.range?.[0]);
    try {
      // YAML would drop the rest of "git commit -m #1" without a word.
      const cut =
        isMap(node) &&
        node.items.some(({ value }) => isScalar(value) && value.type === 'PLAIN' && /^\d/.test(value.comment ?? ''));
      if (cut) throw new UserError('" #" starts a comment. Put the value in quotes, or a space after the #.');
      return { place, ...readEntry(isMap(node) ? node.toJS(document) : {}) };
    } catch (error) {
      throw new UserError(`${place}: ${messageOf(error)}`);
    }
  });
}

function readEntry(typed: object): Omit<Expectation, 'place'> {
  const pairs = Object.entries(typed).map(([key, value]) => [key.toLowerCase(), value] as const);
  for (const [index, [key]] of pairs.entries()) {
    if (pairs.findIndex(([other]) => other === key) < index) throw new UserError(`${key} is given twice.`);
    if (KEYS.includes(key)) continue;
    const meant = closest(key, KEYS);
    throw new UserError(`"${key}" is no key. ${meant ? `Did you mean ${meant}?` : `Use ${KEYS.join(', ')}.`}`);
  }
  const { data: entry, error } = Entry.safeParse(Object.fromEntries(pairs));
  if (!entry) throw new UserError(`${error.issues[0]?.path.join('.')} ${error.issues[0]?.message}.`);

  const [verdict, second] = VERDICTS.filter((name) => name in entry);
  if (!verdict || second) throw new UserError(`a case has one of ${VERDICTS.join(', ')}, as in ${EXAMPLE}.`);
  const asked = entry[verdict] ?? '';
  // A path may hold spaces, so only the action is split off.
  const [action = '', ...words] = typeof asked === 'string' ? asked.split(/\s+(.*)/s, 2) : asked;
  const question = { action, words, settings: Object.entries(entry.set) };
  return { verdict, question, rule: entry.rule, agent: entry.agent };
}
