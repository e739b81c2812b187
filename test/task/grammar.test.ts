import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseAgentFile } from '../../src/task/agent-file.ts';
import { loadAgents } from '../../src/task/agents.ts';
import { commandText, parseCommand } from '../../src/task/grammar.ts';
import { agentFile } from './scene.ts';

const builtIn = await loadAgents({ folder: async () => [], file: async () => null }, '');
const agents = [
  ...builtIn,
  parseAgentFile(agentFile('description: Reviews docs | @all\nkeywords: [review docs, übersetze]'), 'docs.sop.md'),
];

/** The agent's name, `approve`, the reply, or null for what is no command. */
function outcome(comment, target) {
  const text = commandText(comment);
  if (text === null) return null;
  const command = parseCommand(text, agents, target);
  return command.agent?.name ?? command.markdown ?? command.kind;
}

test.each([
  ['/strands', 'issue', 'refiner'],
  ['/strands', 'pull_request', 'implementer'],
  ['/strands implement', 'issue', 'implementer'],
  ['/strands Implement the login form', 'issue', 'implementer'],
  ['/STRANDS IMPLEMENT', 'issue', 'implementer'],
  ['/strands implement Add paging:\r\n1. by cursor\r\n2. with tests', 'issue', 'implementer'],
  ['/strands\r\n\r\n\timplement: paging', 'issue', 'implementer'],
  ['/strands\u00a0review, please', 'pull_request', 'reviewer'],
  ['/strands: review.', 'pull_request', 'reviewer'],
  ['/strands review - the parser only', 'pull_request', 'reviewer'],
  ['/strands implementation looks wrong', 'issue', 'refiner'],
  ['/strands review-bot is broken', 'pull_request', 'implementer'],
  ['/strands please review', 'pull_request', 'implementer'],
  ['/strands continue', 'pull_request', 'implementer'],
  ['/strands help me with the tests', 'pull_request', 'implementer'],
  ['/strands `review`', 'pull_request', 'reviewer'],
  ['/strands `review` is misnamed', 'pull_request', 'implementer'],
  ['/strands refine', 'issue', 'refiner'],
  ['/strands release-notes v1..v2', 'issue', 'release-notes'],
  ['/strands Release \n Notes', 'pull_request', 'release-notes'],
  ['/strands bug-verify', 'issue', 'bug-verifier'],
  ['/strands bug verify!', 'issue', 'bug-verifier'],
  ['/strands review docs', 'pull_request', 'docs'],
  ['/strands review docstrings', 'pull_request', 'reviewer'],
  ['/strands Übersetze das', 'issue', 'docs'],
  ['/strands approve', 'issue', 'approve'],
  ['/strands Approve!\r\n', 'pull_request', 'approve'],
  ['/strands-ts review', 'pull_request', null],
  ['/strandsfoo', 'issue', null],
  ['/strands/README.md is stale', 'issue', null],
  ['Try /strands implement', 'issue', null],
  ['> /strands implement', 'issue', null],
])('%j on a %s gives %s', (comment, target, expected) => {
  expect(outcome(comment, target)).toBe(expected);
});

test.each([
  ['reveiw', 'review'],
  ['Reveiw?', 'review'],
  ['reviewer', 'review'],
  ['implment', 'implement'],
  ['release note', 'release notes'],
  ['bugverify', 'bug-verify'],
  ['aprove', 'approve'],
  ['hlep', 'help'],
])('the lone slip %j starts no agent, and the reply suggests %j', (typed, meant) => {
  expect(outcome(`/strands ${typed}`, 'pull_request')).toContain(`Did you mean \`/strands ${meant}\`?`);
});

test('an agent on the wrong kind of item does not run, and the reply says what it needs', () => {
  expect(outcome('/strands review', 'issue')).toContain('`reviewer` agent needs a pull request');
  expect(outcome('/strands bug verify', 'pull_request')).toContain('`bug-verifier` agent needs an issue');
});

test.each(['approve only the first', 'approve?', '"approve"'])('%s approves nothing', (text) => {
  expect(outcome(`/strands ${text}`, 'issue')).toContain('Nothing was approved');
});

test('help lists every agent, and a description cannot break the table or page anybody', () => {
  const help = outcome('/strands help', 'issue');
  for (const { name, keywords } of agents) expect(help).toContain(`\`/strands ${keywords.at(-1)}\` | ${name} |`);
  expect(help).toContain('| Reviews docs \\| @');
  expect(help).not.toContain('@all');
  expect(outcome('/strands --help', 'pull_request')).toBe(help);
});

describe('for any text', () => {
  const check = (...property) => fc.assert(fc.property(...property), { seed: 20261226, numRuns: 1000 });
  const anyText = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'grapheme' }), fc.string());
  const space = fc.string({ unit: fc.constantFrom(' ', '\t', '\n', '\r\n', '\u00a0', '\u3000'), minLength: 1 });
  const target = fc.constantFrom('issue', 'pull_request');
  const named = fc.constantFrom(...builtIn.flatMap((agent) => agent.keywords.map((keyword) => ({ agent, keyword }))));

  test('a keyword starts its agent in any letter case, after any whitespace, and before any punctuation', async () => {
    const spelt = named.chain((each) =>
      fc.record({ each: fc.constant(each), typed: fc.mixedCase(fc.constant(each.keyword)) }),
    );
    const gap = fc.constantFrom(': ', ', ', '. ', '!', '?', ';', ' (', ' -- ', '\n#');
    await check(spelt, space, gap, anyText, ({ each: { agent }, typed }, before, after, rest) => {
      expect(outcome(`/strands${before}${typed}${after}${rest}`, agent.targets[0])).toBe(agent.name);
    });
  });

  test('a longer word is not the keyword', async () => {
    await check(named, fc.stringMatching(/^-?[a-zé0-9]{1,8}$/), ({ keyword }, more) => {
      expect(outcome(`/strands ${keyword}${more} is the topic`, 'issue')).toBe('refiner');
    });
  });

  test('all that follows /strands is kept, with its line endings made plain', async () => {
    const line = anyText.map((text) => `<${text.replace(/[\r\n]/g, '')}>`);
    await check(space, fc.array(line), fc.constantFrom('\n', '\r\n', '\r'), (before, lines, ending) => {
      expect(commandText(`/strands${before}${lines.join(ending)}`)).toBe(lines.join('\n'));
    });
  });

  test('a name that only starts with /strands is no command', async () => {
    await check(fc.stringMatching(/^[\w./-]{1,5}$/), anyText, (more, rest) => {
      expect(commandText(`/strands${more}${rest}`)).toBeNull();
    });
  });

  test('an agent starts only on an item that it works on, and only approve itself approves', async () => {
    const word = fc.oneof(
      anyText,
      named.map(({ keyword }) => keyword),
      fc.constantFrom('approve', 'help', 'not', '.'),
    );
    await check(fc.array(word, { maxLength: 3 }), target, (words, kind) => {
      const command = parseCommand(words.join(' '), agents, kind);
      if (command.kind === 'agent') expect(command.agent.targets).toContain(kind);
      if (command.kind === 'approve') expect(words.join('').replace(/[\p{P}\s]/gu, '')).toBe('approve');
      if (command.kind === 'reply') expect(command.markdown).toContain('/strands');
    });
  });
});
