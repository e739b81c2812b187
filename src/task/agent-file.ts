import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { CHOICE_PARSERS } from '../agent/choices.ts';
import { messageOf, UserError } from '../errors.ts';
import { Choices } from '../formats/choices.ts';
import { PUSH } from '../formats/proposal.ts';
import { ItemTarget, type Target } from '../formats/task.ts';
import { closest } from '../text/spelling.ts';
import { WRITE_NAMES } from '../writes/catalogue.ts';

export interface Agent {
  name: string;
  description: string;
  /** In lower case, with single spaces. */
  keywords: string[];
  targets: Target['kind'][];
  writes: string[];
  /** The only labels that it may add or remove, if it lists any. */
  labels?: string[];
  /** The most issues and pull requests that its runs on the repository keep open. */
  maxOpen: number;
  /** Its model, effort and limits, if it names any. */
  choices?: Choices;
  sop: string;
  /** `file:line` of its keywords, for a message about a clash. */
  keywordsAt: string;
}

/** A piece of the front matter, with its `file:line`. */
interface Value {
  text: string;
  at: string;
}

export const AGENT_FILE = /([^/]*)\.sop\.md$/i;

/** No agent may take these as keywords. */
export const RESERVED = ['help', 'approve'];

/** An SOP is paid for on every model call. */
const MAX_LENGTH = 100_000;
const CHOICE_KEYS = Choices.keyof().options;
const KEYS = ['description', 'keywords', 'targets', 'writes', 'labels', 'max_open', ...CHOICE_KEYS] as const;
const LISTS = ['keywords', 'targets', 'writes', 'labels'];
const ITEMS = ItemTarget.shape.kind.options;
const MAX_OPEN = { usual: 3, most: 20 };
const QUOTE_IT = 'Put quotes around text that holds ":".';
const KEYWORD = /^[\p{L}\p{M}\p{N}_]+(?:[ -][\p{L}\p{M}\p{N}_]+)*$/u;

/** Reads `NAME.sop.md`: YAML front matter, then the agent's instructions. A built-in agent's may hold choices alone. */
export function parseAgentFile(text: string, file: string, builtIn: readonly Agent[] = []): Agent {
  const top = `${file}:1`;
  const name = AGENT_FILE.exec(file)?.[1]?.toLowerCase() ?? '';
  if (!/^[a-z\d][a-z\d_-]{0,49}$/.test(name)) {
    fail(top, "an agent's name is up to 50 letters, digits, - and _. Rename the file.");
  }
  if (text.length > MAX_LENGTH) fail(top, `the file has more than ${MAX_LENGTH} characters. Shorten it.`);
  if (/[\0\ufffd]/.test(text)) fail(top, 'the file is not UTF-8 text. Save it as UTF-8.');

  const lines = text.split(/\r\n?|\n/);
  const opening = lines.findIndex((line) => line.trim() !== '');
  if (lines[opening]?.trim() !== '---') {
    fail(
      top,
      `the file must begin with front matter: a line "---", then ${KEYS.slice(0, 4).join(', ')}, then a line "---".`,
    );
  }
  const closing = lines.findIndex((line, index) => index > opening && line.trimEnd() === '---');
  if (closing < 0)
    fail(`${file}:${opening + 1}`, 'the front matter is never closed. End it with a line "---" that is not indented.');
  const sop = lines.slice(closing + 1).join('\n');

  // Blank lines stand in for the opening, so that YAML's line numbers are the file's.
  const yaml = '\n'.repeat(opening + 1) + lines.slice(opening + 1, closing).join('\n');
  // Text copied from a web page brings no-break spaces, which YAML takes for letters.
  const fields = readFields(yaml.replaceAll('\u00a0', ' '), file);
  const required = (key: (typeof KEYS)[number], example: string): [Value, ...Value[]] => {
    const [first, ...others] = fields.get(key) ?? [];
    return first ? [first, ...others] : fail(top, `the front matter gives no ${key}. Add "${key}: ${example}".`);
  };
  const chosen = CHOICE_KEYS.filter((key) => fields.has(key)).map((key) => [
    key,
    chosenValue(key, required(key, 'VALUE')[0]),
  ]);
  const own = chosen.length > 0 && { choices: Choices.parse(Object.fromEntries(chosen)) };
  if (!sop.trim()) {
    const usual = builtIn.find((agent) => agent.name === name);
    if (usual && own && chosen.length === fields.size) return { ...usual, ...own };
    const other = usual ? ' Or, to keep the built-in agent, give only its model, effort or limits.' : '';
    fail(`${file}:${closing + 1}`, `nothing follows the front matter. Write the agent's instructions.${other}`);
  }
  const targets = fields.has('targets')
    ? choices(required('targets', '[issue, pull_request]'), 'target', [...ITEMS, 'repository'])
    : ITEMS;
  // Nobody types the command of an agent that only a workflow starts.
  const isScheduled = targets.every((target) => target === 'repository');
  const keywords: [Value, ...Value[]] =
    isScheduled && !fields.has('keywords') ? [{ text: name, at: top }] : required('keywords', `[${name}]`);
  return {
    name,
    description: required('description', 'What the agent does')[0].text,
    keywords: unique(keywords.map(keyword)),
    targets,
    writes: choices(fields.get('writes') ?? [], 'write', [...WRITE_NAMES, PUSH]),
    ...(fields.has('labels') && { labels: unique(required('labels', '[bug, question]').map(label)) }),
    maxOpen: fields.has('max_open') ? maxOpen(required('max_open', '1')[0], targets) : MAX_OPEN.usual,
    ...own,
    sop: sop.trim(),
    keywordsAt: keywords[0].at,
  };
}

/** Each key's values. A list may also be written as words with commas between them. */
function readFields(yaml: string, file: string): Map<string, Value[]> {
  const lineCounter = new LineCounter();
  const { contents, errors } = parseDocument(yaml, { lineCounter, schema: 'failsafe', prettyErrors: false });
  const atOffset = (offset = 0) => `${file}:${lineCounter.linePos(offset).line}`;
  const at = (node: unknown) => atOffset(isNode(node) ? node.range?.[0] : 0);
  for (const { pos, message } of errors) {
    const fix = /^ *\t/m.test(yaml) ? 'Indent with spaces.' : QUOTE_IT;
    fail(atOffset(pos[0]), `the front matter is not YAML (${message}). ${fix}`);
  }
  if (contents && !isMap(contents)) fail(at(contents), 'the front matter must be lines of the form "key: value".');

  const fields = new Map<string, Value[]>();
  for (const pair of contents?.items ?? []) {
    const key = choice({ text: String(pair.key), at: at(pair.key) }, 'key', KEYS);
    if (fields.has(key)) fail(at(pair.key), `${key} is given twice. Keep one.`);
    const isList = LISTS.includes(key);
    const values = (isList && isSeq(pair.value) ? pair.value.items : [pair.value]).flatMap((node) => {
      if (!isScalar(node)) {
        const advice = isMap(node) ? ` ${QUOTE_IT}` : '';
        return fail(at(node), `${key} must be ${isList ? 'a list of words' : 'one line of text'}.${advice}`);
      }
      // A label's own name may hold a comma.
      const isWhole = !isList || (key === 'labels' && isSeq(pair.value));
      const pieces = isWhole ? [String(node.value)] : String(node.value).split(',');
      return pieces.map((piece) => ({ text: piece.trim(), at: at(node) })).filter(({ text }) => text);
    });
    fields.set(key, values);
  }
  return fields;
}

function chosenValue(key: keyof Choices, { text, at }: Value): unknown {
  try {
    return CHOICE_PARSERS[key](key, text);
  } catch (error) {
    return fail(at, messageOf(error));
  }
}

function maxOpen({ text, at }: Value, targets: Agent['targets']): number {
  if (!targets.includes('repository')) fail(at, 'max_open is for an agent with "targets: [repository]". Remove it.');
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_OPEN.most) return Number(text);
  return fail(at, `max_open must be a number from 1 to ${MAX_OPEN.most}, not "${text}".`);
}

/** How keywords are compared. */
export function fold(text: string): string {
  return text.trim().toLowerCase().replace(/\s+/g, ' ');
}

function keyword({ text, at }: Value): string {
  const word = fold(text);
  if (!KEYWORD.test(word))
    fail(at, `the keyword "${text}" must be letters and digits, with spaces or - between words.`);
  if (RESERVED.includes(word)) fail(at, `"${word}" is a command of its own. Choose another keyword.`);
  return word;
}

function label({ text, at }: Value): string {
  return /^[“‘]/.test(text) ? fail(at, `the label ${text} is in curly quotes. Use straight ones.`) : text;
}

function choices<Name extends string>(values: Value[], what: string, names: readonly Name[]): Name[] {
  return unique(values.map((value) => choice(value, what, names)));
}

function choice<Name extends string>({ text, at }: Value, what: string, names: readonly Name[]): Name {
  const found = names.find((name) => name === fold(text));
  if (found) return found;
  const meant = closest(fold(text), names);
  return fail(at, `"${text}" is not a ${what}. ${meant ? `Did you mean "${meant}"?` : `Use ${names.join(', ')}.`}`);
}

function unique<T>(values: T[]): T[] {
  return [...new Set(values)];
}

function fail(at: string, cause: string): never {
  throw new UserError(`${at}: ${cause}`);
}
