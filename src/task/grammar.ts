import type { ItemTarget } from '../formats/task.ts';
import { TARGET_NAMES } from '../formats/task.ts';
import { typedInMail } from '../text/mail.ts';
import { codeSpan, escapeMarkdown } from '../text/quote.ts';
import { closest } from '../text/spelling.ts';
import { type Agent, fold, RESERVED } from './agent-file.ts';

export type Command =
  | { kind: 'agent'; agent: Agent }
  | { kind: 'approve' }
  | { kind: 'checkup' }
  /** No agent runs, and this Markdown is the answer. */
  | { kind: 'reply'; markdown: string };

/** Not reserved: a repository's own agent may have it. */
const DOCTOR = 'doctor';

const DEFAULT_AGENT = { issue: 'refiner', pull_request: 'implementer' };
const A_TARGET = {
  issue: 'an issue',
  pull_request: 'a pull request',
  repository: 'a schedule, or a dispatch with no issue_id',
};

/** A word goes on through a hyphen, so that `review-bot` is not `review`. */
const WORD_GOES_ON = /^-?[\p{L}\p{M}\p{N}_]/u;

/** All that follows `/strands` in a comment, or null if the comment is not a command. */
export function commandText(comment: string): string | null {
  const prefix = /^\s*\/strands[:,]?(?=\s|$)/i.exec(comment);
  return prefix && tidy(comment.slice(prefix[0].length));
}

export function tidy(text: string): string {
  return text.replace(/\r\n?/g, '\n').trim();
}

function wordsOf(text: string) {
  const words = fold(commandWords(text));
  return {
    words,
    startsWith: (keyword: string) => words.startsWith(keyword) && !WORD_GOES_ON.test(words.slice(keyword.length)),
    /** The words of a command that holds nothing else but punctuation, as in `--help` and `"review"`. */
    alone: /^[\p{P}` ]{0,8}([\p{L}\p{M}\p{N}_ -]*)[\p{P}` ]{0,8}$/u.exec(words)?.[1]?.trim(),
  };
}

/** The agent with the longest keyword that the text starts with. */
export function agentNamed(text: string, agents: readonly Agent[]): Agent | undefined {
  const { startsWith, alone } = wordsOf(text);
  const keywords = agents.flatMap((agent) => agent.keywords.map((keyword) => ({ keyword, agent })));
  const named = keywords.filter(({ keyword }) => startsWith(keyword) || keyword === alone);
  return named.sort((a, b) => b.keyword.length - a.keyword.length)[0]?.agent;
}

/** Decides what the text after `/strands` asks for. */
export function parseCommand(text: string, agents: readonly Agent[], target: ItemTarget['kind']): Command {
  const named = agentNamed(text, agents);
  if (named) return start(named, target);

  const { words, startsWith, alone } = wordsOf(text);
  if (alone === 'help') return reply(help(agents));
  if (alone === DOCTOR) return { kind: 'checkup' };
  if (/^approve[.!]*$/.test(words)) return { kind: 'approve' };
  if (startsWith('approve') || alone === 'approve') {
    return reply('Nothing was approved. `/strands approve` applies all that is held, so give it with nothing else.');
  }
  const meant = alone && closest(alone, [...agents.flatMap(({ keywords }) => keywords), ...RESERVED, DOCTOR]);
  if (meant) {
    return reply(`There is no command ${codeSpan(alone)}. Did you mean ${spelled(meant)}? ${SEE_HELP}`);
  }
  const fallback = agents.find(({ name }) => name === DEFAULT_AGENT[target]);
  return fallback ? start(fallback, target) : reply(help(agents));
}

/** In an email, a sign-off may follow a command that takes no words. */
function commandWords(text: string): string {
  const typed = typedInMail(text);
  return typed === null ? text : (/^\s*(help|doctor)\p{P}* *(?=\n\s*\n)/iu.exec(typed)?.[0] ?? typed);
}

const SEE_HELP = '`/strands help` lists the commands.';

const reply = (markdown: string): Command => ({ kind: 'reply', markdown });
const spelled = (keyword: string) => codeSpan(`/strands ${keyword}`);

function start(agent: Agent, target: ItemTarget['kind']): Command {
  if (agent.targets.includes(target)) return { kind: 'agent', agent };
  const needed = agent.targets.map((kind) => A_TARGET[kind]).join(' or ');
  return reply(`The ${codeSpan(agent.name)} agent needs ${needed}, and this is ${A_TARGET[target]}. ${SEE_HELP}`);
}

function help(agents: readonly Agent[]): string {
  const rows = agents.map(({ name, keywords, targets, description }) => [
    keywords.map(spelled).join(', '),
    name,
    targets.map((kind) => TARGET_NAMES[kind]).join(', '),
    escapeMarkdown(description),
  ]);
  return [
    '| Command | Agent | Works on | What it does |',
    '|---|---|---|---|',
    ...rows.map((cells) => `| ${cells.join(' | ')} |`),
    '',
    'Any words after the command go to the agent. With no keyword, the ' +
      `${DEFAULT_AGENT.issue} takes an issue and the ${DEFAULT_AGENT.pull_request} takes a pull request. ` +
      '`/strands approve` applies writes that the policy held for a maintainer.' +
      (agents.some(({ keywords }) => keywords.includes(DOCTOR)) ? '' : ' `/strands doctor` checks the set-up.'),
  ].join('\n');
}
