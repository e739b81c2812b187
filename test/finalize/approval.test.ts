import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { imageCommit } from '../../src/writes/kinds/attach-image.ts';
import { png } from '../support/images.ts';
import { scratch } from '../support/machine.ts';
import { readRecords } from '../support/policy.ts';
import { storeTask } from '../support/proposal.ts';
import { commanded, comment, FIX, OPEN_PULL, onIssue, POLICY, WRITE_SCOPES } from './scene.ts';

const needsApproval = (action, condition) =>
  `@id("ask_first") @approval("A maintainer reads these first.") permit (principal, action == Box::Action::"${action}", resource) when { ${condition} };`;
const NEW_ISSUES = needsApproval('github:write', 'context.input.function == "create_issue"');
const NEW_ISSUE = ['create_issue', { title: 'Part one', body: 'Do the first half. <!-- and this -->' }];

/** A refiner's run, finalized, that proposed a comment and a new issue. */
async function proposed(rules = NEW_ISSUES, writes = [comment('A note.'), NEW_ISSUE]) {
  const scene = await onIssue({ files: { [POLICY]: rules }, roles: { grace: 'write' } }, '/strands refine');
  scene.propose({ writes });
  return { ...scene, result: await scene.finalize(), shown: () => scene.posted('Waiting for approval') };
}

const approval = ({ item }, user = 'grace') => commanded(item, '/strands approve', user);
const newIssues = ({ repo }) => repo.issues.slice(1).map(({ title }) => title);

test('a write that needs approval is held, shown in full and kept for 30 days, and the rest is delivered', async () => {
  const scene = await proposed();

  expect([scene.result.status, newIssues(scene), scene.item.labels]).toEqual([1, [], []]);
  expect(scene.item.comments.filter(({ body }) => body.startsWith('A note.'))).toHaveLength(1);
  expect(scene.report()).toContain('is waiting for approval');
  expect(scene.shown().map(({ body }) => body)).toEqual([
    expect.stringMatching(/A maintainer reads these first.*```markdown\nDo the first half\. <!-- and this -->\n```/s),
  ]);
  expect(scene.run.artifacts.get('strands-held').days).toBe(30);
});

test('without the @approval annotation the same write is applied at once', async () => {
  const scene = await proposed(NEW_ISSUES.replace(/@approval\(.*?\)/, ''));
  expect([scene.result.status, newIssues(scene), scene.shown()]).toEqual([0, ['Part one'], []]);
});

describe('/strands approve', () => {
  test('publishes a held image of the largest size whole, though its base64 looks like a key in one place', async () => {
    const image = png(480, 480, { noise: true });
    const lookalike = Buffer.from(`//AKIA${'Q'.repeat(16)}//`, 'base64');
    const bytes = Buffer.concat([image, Buffer.alloc(3 - (image.length % 3)), lookalike]);
    const commit = imageCommit(bytes).id;
    const scene = await onIssue({
      files: { [POLICY]: needsApproval('github:write', 'true') },
      roles: { grace: 'write' },
    });
    scene.propose({
      writes: [['attach_image', { item: 1, path: '/tmp/a.png', commit, base64: bytes.toString('base64') }]],
    });
    await scene.finalize();
    const published = () => scene.repo.bare.object(`refs/strands/images/${commit}:image.png`)?.content.equals(bytes);

    expect([published(), scene.posted('Waiting for approval').length]).toEqual([undefined, 1]);
    expect((await (await approval(scene)).finalize()).status).toBe(0);
    expect(published()).toBe(true);
  });

  test('applies what was held and what waited for it, once, and logs the approver', async () => {
    const failing = ['add_issue_labels', { issue_number: 99, labels: ['x'] }];
    const scene = await proposed(NEW_ISSUES, [comment('A note.'), NEW_ISSUE, comment('See #new-1.'), failing]);
    scene.github.time += 29 * 86_400_000;
    const first = await approval(scene);

    expect((await first.finalize()).status).toBe(0);
    const second = await approval(scene);
    expect((await second.finalize()).status).toBe(0);

    expect(newIssues(scene)).toEqual(['Part one']);
    const written = scene.item.comments.flatMap(({ body }) => body.match(/^(A note|See #\S+)\.$/m)?.[0] ?? []);
    expect(written.filter((text) => !text.includes('new-1'))).toEqual(['A note.', 'See #2.']);
    expect([first.report(), second.report()]).toEqual([
      expect.stringContaining('Approved by grace'),
      expect.stringContaining('applied already'),
    ]);
    const log = join(scratch(await first.run.artifacts.files('strands-decisions-finalize-1')), 'records.jsonl');
    expect(readRecords(log).map((record) => Object.values(record))).toContainEqual(
      expect.arrayContaining(['ask_first', 'grace', 'ada']),
    );
    expect(scene.item.labels).toEqual([]);
  });

  test('pushes held commits, and then opens the pull request that needed them', async () => {
    const scene = await onIssue({ files: { [POLICY]: needsApproval('git:push', 'context.input.path like "src/*"') } });
    const work = scene.work().commit(FIX);
    scene.propose({ bundle: work.bundle(), writes: [OPEN_PULL] });
    await scene.finalize();
    expect([scene.branches(), scene.repo.pulls]).toEqual([['main'], []]);
    expect(scene.posted('Waiting for approval')[0].body).toContain('+export const size = 2;');

    const { status } = await (await approval(scene, 'ada')).finalize({ inputs: { task_digest: '' } });

    expect([status, scene.repo.head('refs/pull/2/head')]).toEqual([0, work.head]);
  });

  test('can follow a write that is too long for one comment, of which every character was shown', async () => {
    const body = Array.from({ length: 6400 }, (_, index) => `line ${10_000 + index}`.replace(' ', '')).join('\n');
    const scene = await proposed(NEW_ISSUES, [['create_issue', { title: 'Long', body }]]);
    const shown = scene
      .shown()
      .map((posted) => posted.body.replace(/\n?```+\n/g, '').replace(/^###.*?here\.\n|<!-- strands.*/gs, ''));
    expect(shown.length).toBeGreaterThan(1);
    expect(shown.join('').replace(/\s/g, '')).toContain(body.replace(/\s/g, ''));

    await (await approval(scene)).finalize();

    expect(scene.repo.item(2).body).toContain(body);
  });

  test('does not cover what a later run holds after that comment', async () => {
    const scene = await proposed();
    const waiting = await approval(scene);
    const later = await commanded(scene.item, '/strands refine');
    later.propose({ writes: [['create_issue', { title: 'Slipped in' }]] });
    await later.finalize();

    await waiting.finalize();

    expect(newIssues(scene)).toEqual(['Part one']);
  });

  const obstacles = {
    'the kept Proposal was changed': [
      async ({ run }) => {
        const record = String((await run.artifacts.files('strands-held'))['held.json']);
        run.artifacts.put('strands-held', { 'held.json': record.replace('"title":"Part one"', '"title":"Forged"') });
      },
      'does not match the digest',
    ],
    'the comment that shows it was edited': [
      ({ shown }) => shown()[0].edit({ body: shown()[0].body.replace('first half', 'harmless half') }, 'ada'),
      'was edited or deleted',
    ],
    'only a stranger’s copy of that comment is left': [
      ({ item, shown }) => {
        item.comment(shown()[0].body, 'mallory');
        shown()[0].remove();
      },
      'Nothing was waiting for approval',
    ],
    'it has expired': [
      ({ github }) => Object.assign(github, { time: github.time + 31 * 86_400_000 }),
      'kept for 30 days',
    ],
    'the policy has forbidden it since': [
      ({ repo }) => repo.commit({ files: { [POLICY]: NEW_ISSUES.replace(/@approval.*permit/, 'forbid') } }),
      'policy: ask_first',
    ],
  };

  test.for(Object.keys(obstacles))('applies nothing if %s', async (name) => {
    const [arrange, cause] = obstacles[name];
    const scene = await proposed();
    await arrange(scene);
    const approving = await approval(scene);

    expect([(await approving.finalize()).status, newIssues(scene), scene.item.labels]).toEqual([1, [], []]);
    expect(approving.report()).toContain(cause);
  });

  test('fails closed, and names the scope, in a workflow without actions: read', async () => {
    const scene = await proposed();
    const approving = await approval(scene);
    expect([(await approving.finalize({ permissions: WRITE_SCOPES })).status, newIssues(scene)]).toEqual([1, []]);
    expect(approving.report()).toContain('"actions: read"');
  });

  test('cannot be given by a Task that a stranger’s run forged', async () => {
    const scene = await proposed();
    const genuine = await approval(scene);
    const strangers = await commanded(scene.item, '/strands approve', 'mallory');
    storeTask(strangers.run, { ...genuine.task, run_id: strangers.run.id });

    const { status } = await strangers.finalize({ inputs: { task_digest: '' } });

    expect([status, newIssues(scene)]).toEqual([1, []]);
  });
});

test('a re-run asks no second time after an upload was repeated, and the patch that it names is still there', async () => {
  const scene = await onIssue({ files: { [POLICY]: needsApproval('git:push', 'true') } });
  scene.propose({ bundle: scene.work().commit(FIX).bundle() });
  scene.github.fail(({ route }) => route === 'PUT blob', { status: 502, when: 'after' });
  await scene.finalize();

  scene.run.rerun('failed');
  await scene.finalize();

  const names = scene.posted('Waiting for approval').map(({ body }) => /--name (\S+)/.exec(body)[1]);
  expect(names).toEqual([expect.stringContaining('-retry-')]);
  expect(Object.keys(await scene.run.artifacts.files(names[0]))).toEqual(['changes.patch']);
});
