import { describe, expect, test } from 'vitest';
import { Task, taskDigest } from '../../src/formats/task.ts';
import { commentEvent, dispatchEvent, labelEvent, pullRequestEvent } from '../support/actions/events.ts';
import { Run } from '../support/actions/run.ts';
import { agentFile, commandScene } from '../task/scene.ts';

const BOT = 'github-actions[bot]';
const replies = (item) => item.comments.filter(({ user }) => user === BOT).map(({ body }) => body);

/** Runs the built action in a new run, or in another attempt of `run`. */
async function parse(repo, event, step = {}, run = new Run(repo, event)) {
  const result = await run.action('action-input-parser', step);
  const uploaded = run.artifacts.names().length > 0 && (await run.artifacts.files('strands-parsed-input'));
  const task = uploaded ? Task.parse(JSON.parse(uploaded['strands-parsed-input.json'])) : null;
  return { ...result, run, task };
}

async function issueScene(options = undefined) {
  const scene = await commandScene(options);
  const issue = scene.repo.openIssue();
  const comment = (text, user = undefined, step = {}) =>
    parse(scene.repo, commentEvent(issue.comment(text, user)), step);
  return { ...scene, issue, comment };
}

test('a command gives a Task, its digest, the label and one status comment that links the run', async () => {
  const { issue, comment } = await issueScene();
  const inputs = { org_policy: '\nforbid (principal, action, resource);', system_prompt_suffix: 'Be kind.' };
  const { status, task, outputs, run } = await comment(
    '/strands implement Add paging:\r\n1. by cursor\r\n2. with tests',
    'ada',
    { inputs },
  );

  expect(status).toBe(0);
  expect(task).toMatchObject({ agent: { name: 'implementer' }, run_id: run.id, org_policy: inputs.org_policy });
  expect(task.request.text).toBe('/strands implement Add paging:\n1. by cursor\n2. with tests');
  expect(task.system_prompt).toMatch(/^# Implementer.*\n\nBe kind\.$/s);
  expect(outputs).toEqual({ task_digest: taskDigest(task) });
  expect(issue.labels).toEqual(['strands-running']);
  expect(replies(issue)).toEqual([expect.stringContaining(run.context.runUrl)]);
});

test('another attempt of the run replaces the Task and posts no second comment', async () => {
  const { repo, issue, comment } = await issueScene();
  const { run } = await comment('/strands');
  const moved = repo.commit();
  run.rerun('failed');
  const again = await parse(repo, run.event, {}, run);

  expect([again.status, again.task.start_commit]).toEqual([0, moved]);
  expect(replies(issue)).toHaveLength(1);
});

test.each([
  ['/strands help', '`/strands docs` | docs |'],
  ['/strands reveiw', 'Did you mean `/strands review`?'],
  ['/strands review', 'needs a pull request'],
])('%s starts no agent, sets no label, and gets a reply', async (text, answer) => {
  const files = { '.github/strands/agents/docs.sop.md': agentFile('description: Docs\nkeywords: docs') };
  const { issue, comment } = await issueScene({ files });
  const { status, task } = await comment(text);

  expect([status, task.kind]).toEqual([0, 'none']);
  expect(replies(issue)).toEqual([expect.stringContaining(answer)]);
  expect(issue.events).toEqual([]);
});

test.each([
  ['/strands-ts review', 'ada'],
  ['/strandsfoo', 'ada'],
  ['Looks good', 'ada'],
  ['/strands implement', 'helper[bot]'],
])('%s from %s ends green with an empty Task, and without a request to GitHub', async (text, user) => {
  const { github, comment } = await issueScene();
  const { status, task, outputs } = await comment(text, user, { inputs: { allowed_bots: 'help, other[bot]' } });

  expect([status, task.kind, outputs.task_digest]).toEqual([0, 'none', taskDigest(task)]);
  expect(github.requests.filter(({ service }) => service !== 'artifacts')).toEqual([]);
});

test("a listed bot's command runs, and is not trusted", async () => {
  const { comment } = await issueScene();
  const { task } = await comment('/strands implement', 'helper[bot]', { inputs: { allowed_bots: 'other, Helper' } });

  expect([task.agent.name, task.request.trusted]).toEqual(['implementer', false]);
});

test('a workflow that passes every comment as the command still ignores an ordinary one', async () => {
  const { comment } = await issueScene();

  expect((await comment('Looks good', 'ada', { inputs: { issue_id: '1', command: 'Looks good' } })).task.kind).toBe(
    'none',
  );
});

test('a dispatch runs on the item that it names, with its text as typed', async () => {
  const { repo } = await commandScene();
  const issue = Array.from({ length: 12 }, () => repo.openIssue()).at(-1);
  const inputs = { issue_id: ' #12 ', command: 'don\'t touch "x"' };
  const { task } = await parse(repo, dispatchEvent(repo, inputs, BOT), { inputs });

  expect(task).toMatchObject({ target: { number: 12 }, request: { text: '/strands don\'t touch "x"', trusted: true } });
  expect(issue.labels).toEqual(['strands-running']);
});

test('with issue_id and command, any event starts an agent', async () => {
  const { repo, issue, openPull } = await issueScene();
  const labelled = await parse(repo, labelEvent(issue, 'go'), {
    inputs: { issue_id: '1', command: '/strands implement' },
  });
  const opened = await parse(repo, pullRequestEvent(openPull()), { inputs: { issue_id: '2', command: 'review' } });

  expect([labelled.task.agent.name, opened.task.agent.name]).toEqual(['implementer', 'reviewer']);
});

test("head_sha pins a fork's pull request, however its head has moved", async () => {
  const { repo, openPull } = await commandScene();
  const pull = openPull({ fork: 'eve' });
  const inputs = { head_sha: pull.headSha, head_repo: 'eve/widgets', head_ref: 'topic' };
  const event = commentEvent(pull.comment('/strands review'));
  pull.from.commit({ branch: 'topic' });

  expect((await parse(repo, event, { inputs })).task.start_commit).toBe(inputs.head_sha);
});

test('workflow commands in an issue, a command or an input stay text', async () => {
  const { repo } = await commandScene();
  const text = 'a\nEOF\n::error::x\nb ##[error]x\n::set-output name=task_digest::x';
  const good = await parse(repo, commentEvent(repo.openIssue({ body: text }).comment(`/strands ${text}`)));
  const bad = await parse(repo, dispatchEvent(repo, {}), { inputs: { issue_id: text } });

  expect([good.errors, good.outputs, good.task.target.body]).toEqual([
    [],
    { task_digest: taskDigest(good.task) },
    text,
  ]);
  expect([bad.errors, bad.outputs]).toEqual([[expect.stringContaining(text)], {}]);
});

describe('/strands approve', () => {
  test('from somebody with write access gives an approval, bound to the time of the comment', async () => {
    const { issue, comment } = await issueScene({ roles: { bob: { name: 'Release Crew', base: 'write' } } });
    const { task } = await comment('/strands approve', 'bob');

    expect(task).toMatchObject({ kind: 'approval', actor: { login: 'bob' } });
    expect(Date.parse(task.commanded_at)).toBe(Date.parse(issue.comments[0].createdAt));
  });

  test('from anybody else, or when the role cannot be read, approves nothing', async () => {
    const { github, issue, comment } = await issueScene({ roles: { tia: 'triage' } });
    const triager = await comment('/strands approve', 'tia');
    github.fail(/permission/, { status: 403, times: Infinity });
    const unknown = await comment('/strands approve');

    expect([triager.task.kind, unknown.task.kind]).toEqual(['none', 'none']);
    expect(replies(issue)).toEqual(Array(2).fill(expect.stringContaining('That takes write access')));
  });

  test('from a workflow input approves nothing', async () => {
    const { repo, issue } = await issueScene();
    const { task } = await parse(repo, labelEvent(issue, 'ok'), { inputs: { issue_id: '1', command: 'approve' } });

    expect(task).toMatchObject({ kind: 'none', reason: expect.stringContaining('as a comment') });
  });
});

describe('bad input gets one clear error, and leaves no label', () => {
  test.each([
    [{ issue_id: 'abc' }, 'The input issue_id must be the number of an issue or pull request, such as 12, not "abc".'],
    [{}, 'Set the inputs issue_id and command.'],
    [{ issue_id: '99' }, 'acme/widgets has no issue or pull request #99.'],
    [{ issue_id: '1', head_sha: 'HEAD' }, 'The input head_sha must be a commit id'],
  ])('%j', async (inputs, message) => {
    const { repo, issue } = await issueScene();
    const { status, errors, task } = await parse(repo, dispatchEvent(repo, inputs), { inputs });

    expect([status, errors, task]).toEqual([1, [expect.stringContaining(message)], null]);
    expect(errors[0]).not.toMatch(/\n\s+at /);
    expect(issue.labels).toEqual([]);
  });

  test('a broken agent file is named on the issue, with its line', async () => {
    const files = { '.github/strands/agents/docs.sop.md': agentFile('description: Docs\nkeyword: docs') };
    const { issue, comment } = await issueScene({ files });

    expect((await comment('/strands')).status).toBe(1);
    expect(replies(issue)).toEqual([
      expect.stringContaining('.github/strands/agents/docs.sop.md:3: "keyword" is not a key'),
    ]);
    expect(issue.labels).toEqual([]);
  });

  test('a token that cannot write is told which permissions the job needs', async () => {
    const { comment } = await issueScene();
    const { status, errors } = await comment('/strands', 'ada', { permissions: { contents: 'read', issues: 'read' } });

    expect([status, errors]).toEqual([1, [expect.stringContaining('"issues: write"')]]);
  });

  test('a label that GitHub set before it failed is taken off again', async () => {
    const { github, issue, comment } = await issueScene();
    github.fail(/^POST .*labels/, { status: 422, when: 'after' });

    expect((await comment('/strands')).status).toBe(1);
    expect(issue.labels).toEqual([]);
    expect(replies(issue)).toEqual([expect.stringContaining('The command could not start')]);
  });
});
