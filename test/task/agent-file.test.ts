import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { UserError } from '../../src/errors.ts';
import { parseAgentFile } from '../../src/task/agent-file.ts';
import { addIssueLabels } from '../../src/writes/kinds/add-issue-labels.ts';
import { removeIssueLabels } from '../../src/writes/kinds/remove-issue-labels.ts';
import { commentEvent } from '../support/actions/events.ts';
import { ROOT } from '../support/machine.ts';
import { agentFile, commandScene } from './scene.ts';

const FRONT_MATTER = `description: Fixes the docs
keywords: [docs, fix docs]
targets: [issue]
writes: [push, create_pull_request]`;
const CLEAN = agentFile(FRONT_MATTER, '# Docs\n\n---\n\nFix them.');
const read = (text, file = 'docs.sop.md') => ({ ...parseAgentFile(text, file), keywordsAt: undefined });

test('an agent file gives the name, the front matter and the instructions', () => {
  expect(read(CLEAN)).toEqual({
    name: 'docs',
    maxOpen: 3,
    description: 'Fixes the docs',
    keywords: ['docs', 'fix docs'],
    targets: ['issue'],
    writes: ['push', 'create_pull_request'],
    sop: '# Docs\n\n---\n\nFix them.',
  });
});

test.each([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a byte order mark', `\uFEFF${CLEAN}`],
  ['blank lines and trailing spaces', `\n\n${CLEAN.replace('---\n', '--- \n\n')}\n\n`],
  ['capitals', CLEAN.replace('keywords: [docs, fix docs]', 'Keywords: [Docs, Fix  Docs]').replace('push', 'Push')],
  ['no-break spaces', CLEAN.replaceAll(': ', ':\u00a0')],
  ['lists without brackets', CLEAN.replace(/[[\]]/g, '')],
  ['block lists', CLEAN.replace('[docs, fix docs]', '\n  - docs # the usual one\n  - "fix docs"')],
])('a file with %s means the same', (_, text) => {
  expect(read(text)).toEqual(read(CLEAN));
});

test('a label in a list keeps its colon and its comma', () => {
  const labelsOf = (labels) => read(agentFile(`${FRONT_MATTER}\nlabels: ${labels}`)).labels;

  expect(labelsOf('["type: bug", "small, easy"]')).toEqual(['type: bug', 'small, easy']);
  expect(labelsOf('bug, good first issue')).toEqual(['bug', 'good first issue']);
});

test('without targets an agent works on both kinds of item, and without writes it has none', () => {
  expect(read(agentFile('description: Answers\nkeywords: 404'))).toMatchObject({
    keywords: ['404'],
    targets: ['issue', 'pull_request'],
    writes: [],
  });
});

test.each([
  [CLEAN.replace('Fix them', 'Caf\ufffd'), ':1: the file is not UTF-8 text'],
  [agentFile(`${FRONT_MATTER}\nlabels: [“bug”]`), ':6: the label “bug” is in curly quotes'],
  ['# Docs\n', ':1: the file must begin with front matter'],
  ['---\nkeywords: [docs]\n# Docs\n', ':1: the front matter is never closed'],
  [agentFile(FRONT_MATTER, ''), ':6: nothing follows the front matter'],
  [agentFile('description: Docs'), ':1: the front matter gives no keywords'],
  [agentFile('keywords: [docs]'), ':1: the front matter gives no description'],
  [agentFile('just words'), ':2: the front matter must be lines of the form "key: value"'],
  [CLEAN.replace('Fixes the', 'Fixes: the'), ':2: the front matter is not YAML'],
  [CLEAN.replace('keywords', 'keyword'), ':3: "keyword" is not a key. Did you mean "keywords"?'],
  [CLEAN.replace('targets', 'Keywords'), ':4: keywords is given twice'],
  [CLEAN.replace('fix docs', 'approve'), ':3: "approve" is a command of its own'],
  [CLEAN.replace('fix docs', '/docs'), ':3: the keyword "/docs" must be letters and digits'],
  [CLEAN.replace('[issue]', '[pr]'), ':4: "pr" is not a target. Use issue, pull_request, repository.'],
  ['---\ndescription: D\nkeywords: docs\nmax_open: 2\n---\nGo.', ':4: max_open is for an agent with'],
  ['---\ndescription: D\ntargets: repository\nmax_open: 1,000\n---\nGo.', ':4: max_open must be a number from 1 to 20'],
  [CLEAN.replace('[issue]', '[]'), 'the front matter gives no targets'],
  [agentFile(`${FRONT_MATTER}\nlabels: [type: bug]`), ':6: labels must be a list of words. Put quotes around'],
  [CLEAN.replace('[issue]', '{issue: yes}'), ':4: targets must be a list of words'],
  [
    CLEAN.replace('[push, create_pull_request]', '\n  - push\n  - create_isue'),
    ':7: "create_isue" is not a write. Did you mean "create_issue"?',
  ],
  [Buffer.from(CLEAN, 'utf16le').toString(), ':1: the file is not UTF-8 text'],
  [agentFile(FRONT_MATTER, 'x'.repeat(100_000)), ':1: the file has more than 100000 characters'],
])('a bad file is refused with its line and the cause (%#)', (text, message) => {
  expect(() => read(text)).toThrow(UserError);
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).toThrow(/^docs\.sop\.md:\d+: /);
});

describe('in a repository', () => {
  const AGENTS = '.github/strands/agents';

  test('a file adds an agent, with its own writes and instructions', async () => {
    const files = { [`${AGENTS}/Docs.sop.md`]: CLEAN, [`${AGENTS}/README.md`]: 'Our agents' };
    const { repo, command } = await commandScene({ files });
    const issue = repo.openIssue();

    expect(await command(issue, '/strands fix docs')).toMatchObject({
      agent: { name: 'docs', writes: ['push', 'create_pull_request'] },
      system_prompt: '# Docs\n\n---\n\nFix them.',
      branch_name: 'agent-tasks/1',
      session_id: 'docs-agent-tasks-1',
    });
    expect((await command(issue, '/strands help')).reason).toContain('| docs | issue | Fixes the docs |');
  });

  test('a file with the name of a built-in agent replaces it', async () => {
    const file = agentFile('description: Ours\nkeywords: [review]\nwrites: [add_pr_comment]', 'Be brief.');
    const { command, openPull } = await commandScene({ files: { [`${AGENTS}/reviewer.sop.md`]: file } });

    expect(await command(openPull(), '/strands review')).toMatchObject({
      agent: { name: 'reviewer', writes: ['add_pr_comment'] },
      system_prompt: 'Be brief.',
    });
  });

  test("a file that takes another agent's keyword is refused", async () => {
    const files = { [`${AGENTS}/docs.sop.md`]: CLEAN.replace('fix docs', 'review') };
    const { repo, command } = await commandScene({ files });

    await expect(command(repo.openIssue(), '/strands docs')).rejects.toThrow(
      `${AGENTS}/docs.sop.md:3: the keyword "review" already starts the agent reviewer.`,
    );
  });

  test('the suffix follows the instructions, and AGENTS.md, which may be hidden, stays out of the Task', async () => {
    const files = { [`${AGENTS}/docs.sop.md`]: agentFile(FRONT_MATTER), 'AGENTS.md': '\uFEFFUse tabs.\r\nAlways.\r\n' };
    const { repo, taskOf } = await commandScene({ files });
    const task = await taskOf(commentEvent(repo.openIssue().comment('/strands docs')), { promptSuffix: 'Be kind.' });

    expect(task.system_prompt).toBe('Do the work.\n\nBe kind.');
  });

  test("agents come from the default branch, never from a pull request's head", async () => {
    const { repo, command, openPull } = await commandScene();
    const planted = agentFile('description: Mine\nkeywords: [review]\nwrites: [push]', 'PLANTED');
    const pull = openPull({ files: { [`${AGENTS}/reviewer.sop.md`]: planted } });
    const task = await command(pull, '/strands review');

    expect(task.config_commit).toBe(repo.head());
    expect(task.system_prompt).toMatch(/^# Reviewer/);
    expect(task.system_prompt).not.toContain('PLANTED');
    expect(task.agent.writes).not.toContain('push');
  });
});

test('the example in the docs is a good agent file', () => {
  const [, example] = /```markdown\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/agents.md'), 'utf8'));

  expect(read(example)).toMatchObject({ keywords: ['docs', 'update docs'], writes: ['push', 'add_pr_comment'] });
});

test.each([addIssueLabels, removeIssueLabels])('$name keeps to the labels that the file lists, in any case', (kind) => {
  const agent = read('---\ndescription: D\nkeywords: docs\nlabels: [Bug, "type: docs"]\n---\nGo.');
  const objection = (...labels) => kind.objection({ issue_number: 1, labels }, { agent });

  expect(objection('bug', ' Type: Docs')).toBeUndefined();
  expect(objection('bug', 'release')).toBe(
    '"release" is not one of your labels. The only labels that you can use: "Bug", "type: docs".',
  );
});
