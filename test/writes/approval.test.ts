import { expect, test } from 'vitest';
import { lacks } from '../support/machine.ts';
import { rendered } from '../support/markdown.ts';
import { onIssue, onPull, statuses, textOf } from './scene.ts';

const holding = (name) => `@id("ask_first") @approval("A maintainer reads these first.")
  permit (principal, action == Box::Action::"github:write", resource) when { context.input.function == "${name}" };`;

async function heldIssue() {
  const scene = await onIssue({ rules: holding('create_issue') });
  const told = await scene.call('create_issue', { title: 'Part one', body: 'Details' });
  await scene.call('add_sub_issue', { issue_number: 1, sub_issue_number: '#new-1' });
  await scene.call('add_issue_comment', { issue_number: 1, comment_text: 'Unrelated' });
  return { ...scene, told, first: await scene.replay() };
}

test('a write that matches an @approval permit is held with what needs it, and the rest is delivered', async () => {
  const { told, first, repo, issue } = await heldIssue();
  expect(told).toContain("waits for a maintainer's approval: A maintainer reads these first.");
  expect(first).toMatchObject([
    { status: 'held', reason: 'A maintainer reads these first.' },
    { status: 'held', reason: 'It needs a write that is held: Open the issue "Part one".' },
    { status: 'applied' },
  ]);
  expect(repo.issues).toHaveLength(1);
  expect(issue.comments.map(textOf)).toEqual(['Unrelated']);
});

test('approval sends the held writes once, and nothing else again', async () => {
  const { first, replay, repo, issue } = await heldIssue();
  issue.comments[0].remove();
  const approval = { approved: [first[0].id, first[1].id], approver: 'ada', earlier: [first[2]] };
  await replay(approval);
  expect(statuses(await replay(approval))).toEqual(['applied', 'applied', 'applied']);
  expect(repo.issues.map(textOf)).toEqual(['It breaks.', 'Details']);
  expect(issue).toMatchObject({ subIssues: [2], comments: [] });
});

test('approval sends no write that was not shown', async () => {
  const { first, replay, issue } = await heldIssue();
  expect(statuses(await replay({ approved: [first[0].id] }))).toEqual(['applied', 'refused', 'refused']);
  expect(issue.subIssues).toEqual([]);
});

test('a preview holds a write too', async () => {
  const { replay } = await heldIssue();
  expect(statuses(await replay({ client: null }))).toEqual(['held', 'held', 'previewed']);
});

test('held commits hold the pull request', async () => {
  const { call, replay, pushed } = await onIssue();
  await call('create_pull_request', { title: 'Fix', head: 'agent-tasks/1', base: 'main' });
  expect(statuses(await replay({ push: { ...pushed, status: 'held' } }))).toEqual(['held']);
});

test.skipIf(lacks('cmark-gfm'))('whoever approves sees all of a held write, with nothing hidden', async () => {
  const { call, replay } = await onPull({ rules: holding('submit_review') });
  const body = `Fine <!-- unseen -->\n[docs](https://evil.example)\n\`\`\`\na\n\`\`\`\n${'Long. '.repeat(5000)}The end`;
  const comments = [{ path: 'a.txt', line: 10, side: 'LEFT', body: 'evil\u202etxt' }];
  await call('submit_review', { pr_number: 1, body, event: 'REQUEST_CHANGES', comments });

  const [{ preview }] = await replay();
  const { text } = rendered(preview);
  for (const part of [body, 'REQUEST_CHANGES', 'path: a.txt', 'line: 10', 'side: LEFT', 'evil\\u{202e}txt']) {
    expect(text).toContain(part);
  }
});
