import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderStore } from '../../src/agent/session/store.ts';
import { readInstructions } from '../../src/run/instructions/instructions.ts';
import { DONE, run } from '../agent/scene.ts';
import { replies, workflowScene } from '../e2e/scene.ts';
import { checkout, edit, hiding, runScript, shell, tool } from '../support/local-run.ts';
import { lacks, scratch } from '../support/machine.ts';
import { call } from '../support/models/bedrock.ts';
import { CANARY, CUSTOMERS, copyOf, secret } from './hidden/scene.ts';

const skill = (name, body = `How to ${name}.`) => `---\nname: ${name}\ndescription: For ${name}.\n---\n${body}\n`;
const headings = (text) => text.match(/(?<=^# The repository's ).*/gm) ?? [];

async function instructionsOf(files, links = {}) {
  const repository = checkout(files);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(repository.dir, path)), { recursive: true });
    symlinkSync(target, join(repository.dir, path));
  }
  repository.commit({ 'last.txt': '' });
  const { plan, hidden } = await copyOf(repository);
  const site = { history: plan.history, hidden, places: { workspace: '/w' } };
  const instructions = await readInstructions(plan.task, site, new Set());
  const given = async (name, input) => (await instructions.forCall({ name, input })).map(({ path }) => path);
  const at = (path) => given('str_replace_based_edit_tool', { command: 'view', path });
  return { ...instructions, given, at, read: (path) => instructions.tools[0].run({ path }) };
}

test('a repository with only CLAUDE.md has it in the prompt, and gets no list and no tool', async () => {
  const { section, tools } = await instructionsOf({ 'CLAUDE.md': 'Use tabs.\n', 'docs/agents.md': 'A page.' });
  expect([section, tools]).toEqual(["# The repository's CLAUDE.md\n\nUse tabs.", []]);
});

test('one text comes once, whether it is copied, linked or imported', async () => {
  const { section, at } = await instructionsOf(
    {
      'AGENTS.md': 'Use tabs. See @docs/style.md, not `@docs/other.md`.\n',
      'CLAUDE.md': '@AGENTS.md\n',
      'docs/style.md': 'Be brief. @../AGENTS.md',
      'docs/other.md': 'Not imported.',
      'a/CLAUDE.md': '\uFEFFBe brief. @../AGENTS.md\r\n',
      'b/AGENTS.md': 'Shared.',
      'c/Claude.md': 'Shared.\n',
    },
    { '.github/copilot-instructions.md': '../AGENTS.md', 'd/AGENTS.md': 'nowhere', 'e/AGENTS.md': '../../outside' },
  );
  expect(headings(section)).toEqual([
    'AGENTS.md, .github/copilot-instructions.md',
    'a/CLAUDE.md, docs/style.md',
    'other instructions',
  ]);
  expect(section).toMatch(/\n- b\/AGENTS\.md, c\/Claude\.md$/);
  expect([await at('a/x'), await at('c/x'), await at('cc/x')]).toEqual([[], ['b/AGENTS.md'], []]);
});

test("Copilot's globs are read as people write them", async () => {
  const heads = {
    quoted: 'applyTo: "**/*.{ts,tsx}, lib/**"',
    bare: 'description: Note: this\r\napplyTo: **/*.ts,**/*.yml',
    list: 'applyto:\n  - ‘*.py’\n  - ./docs/',
    all: "applyTo: '**'",
    none: 'description: >\n  For releases\n  only.',
    review: "applyTo: '**'\nexcludeAgent: coding-agent",
  };
  const files = Object.entries(heads).map(([name, head]) => [
    `.github/instructions/${name}.instructions.md`,
    `\uFEFF\n---\n${head}\n---\nOf ${name}.`,
  ]);
  const { section, at } = await instructionsOf(Object.fromEntries(files));
  const names = async (path) => (await at(path)).map((file) => /(\w+)\.instructions/.exec(file)[1]).join();

  expect(section.match(/Of \w+|For releases only/g)).toEqual(['Of all', 'For releases only']);
  const paths = ['src/a.ts', '/w/a.tsx', 'lib/x/y.c', '.github/ci.yml', 'x/y.py', 'docs/a.md', 'a.md', '/tmp/a.ts'];
  expect(await Promise.all(paths.map(names))).toEqual([
    'bare,quoted',
    'quoted',
    'quoted',
    'bare',
    'list',
    'list',
    '',
    '',
  ]);
});

test('a command works where its words point, outermost first', async () => {
  const { given, tools } = await instructionsOf({
    'p/web/AGENTS.md': 'Web.',
    'p/AGENTS.md': 'All.',
    'p/web/a.js': '',
    'q/AGENTS.md': 'Q.',
  });
  const both = ['p/AGENTS.md', 'p/web/AGENTS.md'];
  expect(await given('shell', { command: 'cd p && sed -n 1,9p "web/a.js"' })).toEqual(both);
  expect(await given('shell', { command: ['ls', 'npm test'], work_dir: '/w/p/web' })).toEqual(both);
  expect(await given('shell', { command: 'git status && grep -r x .' })).toEqual([]);
  expect(tools).toEqual([]);
});

test('skills are listed by their descriptions, and read on demand with their files', async () => {
  const { section, read } = await instructionsOf(
    {
      '.agents/skills/release/SKILL.md': skill('release'),
      '.agents/skills/release/steps.md': 'Tag it.',
      '.github/skills/manual/SKILL.md': '---\ndisable-model-invocation: true\n---\nOnly people.',
      'tools/deploy/SKILL.md': skill('deploy'),
    },
    { '.claude/skills/release': '../../.agents/skills/release', '.claude/skills/deploy': '../../tools/deploy' },
  );
  expect(section.match(/^- .*|How to/gm)).toEqual([
    '- .agents/skills/release/SKILL.md: For release.',
    '- .claude/skills/deploy/SKILL.md: For deploy.',
  ]);
  expect(await read('release')).toMatch(/How to release\..*\.agents\/skills\/release\/steps\.md$/s);
  expect(await read('.agents/skills/release/steps.md')).toBe('Tag it.');
  expect(await read('.claude/skills/deploy/SKILL.md')).toContain('How to deploy.');
  await expect(read('.agents/skills/release/../../../last.txt')).rejects.toThrow('no file of a skill');
});

test('nothing hidden comes as instructions: not in its folder, by a link, by an import, or as part of a skill', async () => {
  const { section, notices, forCall, read } = await instructionsOf(
    {
      [CUSTOMERS]: secret('a'),
      'data/customers/AGENTS.md': secret('b'),
      'data/customers/skill/SKILL.md': skill('canary-c'),
      'CLAUDE.md': 'Read @data/customers/AGENTS.md',
      '.agents/skills/open/SKILL.md': skill('open'),
    },
    {
      'AGENTS.md': CUSTOMERS,
      'web/AGENTS.md': `../${CUSTOMERS}`,
      '.claude/skills': '../data/customers',
      '.agents/skills/open/list.csv': `../../../${CUSTOMERS}`,
    },
  );
  const given = await forCall({ name: 'shell', input: { command: 'ls web data/customers' } });

  expect(JSON.stringify([section, given, await read(), await read('open')]).match(CANARY)).toBeNull();
  expect(notices).toEqual([expect.stringMatching(/^The agent was not given AGENTS\.md.*no_customer_data/)]);
  await expect(read('.agents/skills/open/list.csv')).rejects.toThrow('no_customer_data');
});

test('what passes a limit is named and can be read, and a file that is no UTF-8 text is reported', async () => {
  const skills = Array.from({ length: 300 }, (_, index) => [`.agents/skills/s${index}/SKILL.md`, skill(`s${index}`)]);
  const { section, notices, at, read } = await instructionsOf({
    'AGENTS.md': `${'a'.repeat(40_000)} END`,
    'CLAUDE.md': 'b'.repeat(30_000),
    '.github/copilot-instructions.md': 'c'.repeat(30_000),
    'web/AGENTS.md': Buffer.from('\uFEFFUse tabs.', 'utf16le'),
    'www/AGENTS.md': Buffer.from('Never touch données/.', 'latin1'),
    ...Object.fromEntries(skills),
  });
  expect(headings(section)).toEqual([
    'AGENTS.md (its start: read_instructions has the rest)',
    'CLAUDE.md',
    'other instructions',
    'skills',
  ]);
  expect(section.length).toBeLessThan(76_000);
  expect(section).toMatch(/\d+ more, which read_instructions lists/);
  expect([await at('x'), (await read('AGENTS.md')).slice(-3), (await read()).split('\n').length]).toEqual([
    ['.github/copilot-instructions.md'],
    'END',
    303,
  ]);
  expect(notices).toEqual(
    ['web', 'www'].map((name) => `The agent was not given ${name}/AGENTS.md. It is not UTF-8 text. Save it as UTF-8.`),
  );
});

test('instructions come once in a session, again after a summary, and whatever a quotation of them says', async () => {
  const options = {
    store: folderStore(scratch()),
    instructionsFor: async () => [{ path: 'a/AGENTS.md', text: 'Rule.' }],
  };
  const times = ({ requests }) => JSON.stringify(requests.at(-1).messages).split('{"text":"Rule.\\n\\n"}').length - 1;
  const twice = { tools: [...call('echo', { text: 'I quote: Rule.\n\n' }).tools, ...call('echo').tools] };
  const overflow = { error: 'ValidationException', message: 'Input is too long for requested model.' };

  expect(times(await run([twice, call('echo'), DONE], options))).toBe(1);
  expect(times(await run([call('echo'), DONE], options))).toBe(1);
  expect(times(await run([call('echo'), overflow, { text: 'So far.' }, call('echo'), DONE], options))).toBe(1);
});

test.skipIf(lacks('bwrap'))(
  "in a local run a folder's instructions come when a view, or a script, first touches it",
  async () => {
    const repository = checkout({
      'packages/web/app.js': 'one\n',
      'packages/web/AGENTS.md': 'Use hooks.',
      'packages/api/app.js': 'two\n',
      'packages/api/CLAUDE.md': 'Use no ORM.',
      '.claude/skills/release/SKILL.md': skill('release'),
    });
    const view = edit({ command: 'view', path: 'packages/web/app.js' });
    const calls = [
      view,
      view,
      shell('for f in $(git grep -l two); do echo 2 >> $f; done'),
      tool('read_instructions', { path: 'release' }),
    ];
    const { outputs } = await runScript(repository, calls);

    expect(outputs).toEqual([
      "1\tone\n\n# The repository's packages/web/AGENTS.md, for packages/web/\n\nUse hooks.",
      '1\tone',
      expect.stringMatching(/Use no ORM\.$/),
      skill('release').trim(),
    ]);
  },
);

describe.skipIf(lacks('bwrap'))('AGENTS.md', () => {
  test("comes from the default branch, never from a pull request's head, and goes nowhere once it is hidden", async () => {
    const { repo, model, command } = await workflowScene([call('get_pr_files', { pr_number: 2 }), DONE], {
      files: { 'AGENTS.md': '\uFEFFUse tabs.\r\ncanary-guide\r\n', 'web/AGENTS.md': 'Use hooks.' },
    });
    repo.commit({
      branch: 'topic',
      from: repo.defaultBranch,
      files: { 'AGENTS.md': 'PLANTED', 'web/AGENTS.md': 'PLANTED' },
    });
    await command(repo.openPull({ head: 'topic' }), '/strands review');

    const first = JSON.stringify(model.requests[0].body.system);
    expect(first).toContain("# The repository's AGENTS.md\\n\\nUse tabs.\\ncanary-guide\\n\\n# ");
    expect(first).not.toContain('PLANTED');
    // The reviewer has the folder's own with the diff, and what was sent before is unchanged.
    expect(model.requests[1].results[0].text).toMatch(/for web\/\n\nUse hooks\.\s*$/);
    expect(JSON.stringify(model.requests[1].body.system)).toBe(first);

    repo.commit({ files: hiding('AGENTS.md') });
    const issue = repo.openIssue();
    model.script([{ text: 'Done.' }]);
    const workflow = await command(issue, '/strands refine');

    const { artifacts } = workflow.jobs.run.steps[0].job.run;
    const stored = (await Promise.all(artifacts.names().map((name) => artifacts.files(name)))).flatMap(Object.values);
    expect([JSON.stringify(model.requests.at(-1).body), ...stored].join().match(CANARY)).toBeNull();
    expect(replies(issue).join()).toMatch(/was not given AGENTS.*private/);
  });
});
