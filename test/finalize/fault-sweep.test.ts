import { expect, test } from 'vitest';
import { readStatus } from '../../src/formats/status.ts';
import { commentEvent, scheduleEvent } from '../support/actions/events.ts';
import { Run } from '../support/actions/run.ts';
import { isVerified } from '../support/github/routes/git-commits.ts';
import { proposalFor, storeProposal } from '../support/proposal.ts';
import { commanded, comment, FIX, OPEN_PULL, onIssue, POLICY, widgets } from './scene.ts';
import { report, scheduled, swept } from './unattended-scene.ts';

/**
 * Injects a fault at every request that an action makes, one fault to a run, re-runs the job if it failed, and checks
 * that everything then stands exactly once.
 *
 * By default it takes a sample, in which the kinds of fault take turns. STRANDS_SWEEP=all, which docs/delivery.md counts,
 * takes every request of every job, and gives every kind to each; in a scheduled run, to its writes.
 */
const EVERYTHING = process.env.STRANDS_SWEEP === 'all';
/** Most of a run's time is waiting: the artifact client takes eight seconds to try again. */
const AT_ONCE = 4;

const FAULTS = {
  'an error before the effect': { status: 502, when: 'before' },
  'an error after the effect': { status: 502, when: 'after' },
  'a killed process': { kill: true, when: 'after' },
};

const HOLD_PUSHES =
  '@id("ask") @approval("Read it first.") permit (principal, action == Box::Action::"git:push", resource);';

async function proposed(settings) {
  const scene = await onIssue(settings);
  const work = scene.work().commit(FIX);
  const retitle = ['update_pull_request', { pr_number: '#new-1', title: 'Make the widget larger' }];
  scene.propose({ bundle: work.bundle(), writes: [OPEN_PULL, retitle, comment('See #new-1.')] });
  return { ...scene, head: work.head };
}

const firstLines = ({ item }) => item.comments.map(({ body }) => body.split('\n')[0]);

function expectDelivered({ repo, item, head, branches }) {
  expect([branches(), repo.head('agent-tasks/1'), item.labels]).toEqual([['agent-tasks/1', 'main'], head, []]);
  expect(repo.pulls.map(({ title }) => title)).toEqual(['Make the widget larger']);
  expect(firstLines({ item }).filter((line) => line === 'See #2.')).toHaveLength(1);
}

function expectReported(repo, text) {
  expect(repo.items).toMatchObject([{ state: 'open', body: expect.stringContaining(text), comments: [] }]);
}

async function finalizing(inputs) {
  const scene = await proposed();
  const check = () => {
    expectDelivered(scene);
    expect(firstLines(scene)).toEqual(['/strands implement', '### ✅ The `implementer` agent finished', 'See #2.']);
    expect(readStatus(scene.status().body).created).toEqual([2]);
  };
  return { ...scene, attempt: () => scene.finalize({ inputs }), check };
}

/** Each sets a scene, and gives the job to `attempt` and what to `check` once it has been re-run. */
const JOBS = {
  async parse() {
    const { github, repo } = await widgets();
    const item = repo.openIssue();
    const run = new Run(repo, commentEvent(item.comment('/strands implement')));
    const finalize = ({ outputs }) => run.action('action-finalize', { inputs: outputs });
    async function attempt() {
      const parser = await run.action('action-input-parser');
      // The workflow runs finalize after a parser that failed, too.
      if (parser.status !== 0) await finalize(parser);
      expect(item.labels).toEqual(parser.status === 0 ? ['strands-running'] : []);
      return parser;
    }
    async function check(parser) {
      const name = run.artifacts.names().findLast((each) => each.startsWith('strands-parsed-input'));
      const task = JSON.parse((await run.artifacts.files(name))['strands-parsed-input.json']);
      storeProposal(run, proposalFor(task, { writes: [comment('A note.')] }));
      await finalize(parser);
      expect(firstLines({ item })).toEqual([
        '/strands implement',
        '### ✅ The `implementer` agent finished',
        'A note.',
      ]);
      expect(item.labels).toEqual([]);
    }
    return { github, run, attempt, check };
  },

  finalize: () => finalizing({}),

  'finalize without task_digest': () => finalizing({ task_digest: '' }),

  async 'finalize that signs'() {
    const scene = await onIssue();
    const { repo } = scene;
    repo.signedBranches.set('main', 'ruleset').set('agent-tasks/1', 'ruleset');
    const work = scene.work().commit(FIX).commit({ 'NEWS.md': 'Larger\n' }, 'Tell of it');
    scene.propose({ bundle: work.bundle(), writes: [OPEN_PULL, comment(`See ${work.head}.`)] });
    function check() {
      const ids = repo.git('rev-list', 'main..agent-tasks/1').split('\n');
      expect(ids.map((id) => isVerified(repo, id))).toEqual([true, true]);
      expect(repo.git('rev-parse', `${ids[0]}^{tree}`)).toBe(work.git('rev-parse', 'HEAD^{tree}'));
      expect([...repo.bare.refs().keys()]).toEqual(['refs/heads/agent-tasks/1', 'refs/heads/main', 'refs/pull/2/head']);
      expect(firstLines(scene).slice(1)).toEqual(['### ✅ The `implementer` agent finished', `See ${ids[0]}.`]);
      expect([repo.pulls.length, repo.activity.length, scene.item.labels]).toEqual([1, 2, []]);
      expect(scene.report()).toContain(`signed by GitHub.\n  - ${ids[1].slice(0, 8)}`);
    }
    return { ...scene, attempt: scene.finalize, check };
  },

  async 'finalize that holds commits'() {
    const scene = await proposed({ files: { [POLICY]: HOLD_PUSHES } });
    async function check() {
      expect([scene.posted('Waiting for approval').length, scene.branches(), scene.item.labels]).toEqual([
        1,
        ['main'],
        [],
      ]);
      await (await commanded(scene.item, '/strands approve')).finalize();
      expectDelivered(scene);
    }
    return { ...scene, attempt: scene.finalize, check };
  },

  async 'finalize of an approval'() {
    const scene = await proposed({ files: { [POLICY]: HOLD_PUSHES } });
    await scene.finalize();
    const approval = await commanded(scene.item, '/strands approve');
    return { ...approval, attempt: approval.finalize, check: () => expectDelivered(scene) };
  },

  /** Yesterday's issue is updated, and with the two new items the agent is exactly at its cap. */
  async 'finalize of a scheduled run'() {
    const { repo } = await swept('max_open: 3');
    await (await scheduled(repo)).deliver({ writes: [report('Dust', 'Old.')] });
    const day = await scheduled(repo);
    const work = day.work().commit(FIX);
    const writes = [report('Dust', 'New.'), report('Cobwebs'), day.openPull(), comment('See #new-3.')];
    day.propose({ bundle: work.bundle(), writes });
    function check({ status }) {
      const { open, closed = [] } = Object.groupBy(repo.items, ({ state }) => state);
      expect(open.map(({ title, labels }) => `${title} ${labels}`).sort()).toEqual(
        ['Cobwebs', 'Dust', 'Sweep'].map((title) => `${title} strands:sweeper`),
      );
      expect([status, repo.head(day.task.branch_name)]).toEqual([0, work.head]);
      expect(firstLines({ item: repo.item(1) })).toEqual([`See #${repo.pulls[0].number}.`]);
      expect(repo.item(1).body).toMatch(/^New\.\n/);
      expect(closed.length).toBeLessThan(2);
    }
    return { ...day, attempt: () => day.finalize(), check };
  },

  async 'finalize of a scheduled run that failed'() {
    const day = await scheduled((await swept()).repo);
    day.propose({ outcome: 'failed', message: 'The model is not available.' });
    return { ...day, attempt: () => day.finalize(), check: () => expectReported(day.repo, 'not available') };
  },

  async 'parse of a schedule that names no agent'() {
    const { github, repo } = await swept();
    const run = new Run(repo, scheduleEvent());
    const attempt = () => run.action('action-input-parser', { inputs: { command: 'nobody' } });
    return { github, run, attempt, check: () => expectReported(repo, 'No agent answers') };
  },
};

/** The requests of an undisturbed run. Some are sent side by side, so each is known by its route and its turn there. */
async function requestsOf(job) {
  const { github, attempt, check } = await job();
  const before = github.requests.length;
  const result = await attempt();
  const routes = github.requests.slice(before).map(({ route }) => route);
  await check(result);
  return routes.map((route, index) => ({
    route,
    turn: routes.slice(0, index + 1).filter((each) => each === route).length,
  }));
}

async function survive(job, { route, turn }, failure) {
  const { github, run, attempt, check } = await job();
  let seen = 0;
  const fault = github.fail((request) => request.route === route && ++seen === turn, failure);
  let result = await attempt();
  expect(fault.hits).toBe(1);
  if (result.status !== 0) {
    run.rerun('failed');
    result = await attempt();
  }
  await check(result);
}

const changesSomething = ({ route }) => /^(PATCH|PUT|DELETE|POST) (\/repos|git-receive-pack)/.test(route);
const signs = ({ route }) => /^POST .*(git-receive-pack|git\/commits)$/.test(route);
const writesItem = ({ route }) => /^(POST|PATCH) \/repos\/.*\/(issues|pulls)/.test(route);

/** The requests that the default run gives a fault. */
const SAMPLED = {
  parse: () => true,
  finalize: (request, index) => changesSomething(request) || index % 4 === 0,
  'finalize that signs': signs,
  'finalize of a scheduled run': writesItem,
};
const names = Object.keys(EVERYTHING ? JOBS : SAMPLED);

test.for(names)('%s survives a fault at every request', { timeout: 7_200_000 }, async (name) => {
  const requests = await requestsOf(JOBS[name]);
  const kinds = Object.keys(FAULTS);
  const cases = (EVERYTHING ? requests : requests.filter(SAMPLED[name])).flatMap((request, index) => {
    // The killed process thus falls on the last of the five requests that sign: the push that lands.
    const one = kinds[(index + 1) % kinds.length];
    const getsAll = !name.includes('schedule') || writesItem(request);
    return (EVERYTHING && getsAll ? kinds : [one]).map((kind) => ({ request, kind }));
  });
  const failures = [];
  const queue = cases.values();
  const work = async () => {
    for (const { request, kind } of queue) {
      await survive(JOBS[name], request, FAULTS[kind]).catch(({ message }) => {
        failures.push(`${kind} at ${request.route} (${request.turn}): ${message}`);
      });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  console.log(
    `${name}: ${requests.length} requests, ${cases.length - failures.length} of ${cases.length} faults survived`,
  );
  expect(failures).toEqual([]);
  expect(cases.length).toBeGreaterThanOrEqual(5);
});
