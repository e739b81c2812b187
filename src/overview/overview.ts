import type { ItemActivity } from './activity.ts';
import { isInPeriod, type Period } from './period.ts';
import type { WorkflowRun } from './repository-runs.ts';
import { RESULTS, type RunFacts } from './run-facts.ts';

/** Something that could not be read, and is missing from the figures. */
export interface Gap {
  repository: string;
  what: string;
  reason: string;
}

/** Null where no run recorded any. */
interface Spent {
  tokens: number | null;
  cost_usd: number | null;
}

interface Pulls {
  merged: number;
  closed: number;
  open: number;
  with_passing_evidence: number;
}

/** What `strands-command report` prints, and with `--json` its very form. */
export interface Overview extends Period {
  version: 1;
  subject: string;
  /** Those that the token can see, with or without our workflow. */
  repositories_seen: number;
  total: { runs: number } & Spent;
  agents: ({ agent: string; runs: number; outcomes: Record<RunFacts['result'], number> } & Spent)[];
  pull_requests: Pulls;
  /** All that the period's runs spent, over the number merged. */
  per_merged: Spent;
  /** What the runs that led to each, and those on it, spent. */
  merged: ({ repository: string; number: number; passing_evidence: boolean } & Spent)[];
  refusals: { rule: string; refusals: number; runs: number }[];
  repositories: ({ repository: string; version: string; runs: number } & Pulls & Spent)[];
  /** How many runs did not record each. `ending` counts those that are known only as workflow runs. */
  unrecorded: { ending: number; tokens: number; cost_usd: number; refusals: number };
  unread: Gap[];
}

interface Gathered {
  subject: string;
  period: Period;
  seen: number;
  repositories: {
    repository: string;
    version: string;
    items: Map<number, ItemActivity>;
    workflowRuns: WorkflowRun[];
  }[];
  gaps: Gap[];
}

type CountedRun = { agent: string; facts: RunFacts };

export function overviewOf({ subject, period, seen, repositories, gaps }: Gathered): Overview {
  const each = repositories.map(({ repository, version, items, workflowRuns }) => {
    const statuses = [...items.values()].flatMap((item) => item.statuses);
    // With no agent, a status comment is an answer or an approval.
    const runs = statuses.flatMap(({ agent, at, facts }) =>
      agent && isInPeriod(period, at) ? [{ agent, facts }] : [],
    );
    return { repository, version, runs: [...runs, ...workflowRuns], pulls: ownPulls(items, period) };
  });
  const runs = each.flatMap((one) => one.runs);
  const total = spentBy(runs);
  const pulls = counted(each.flatMap((one) => one.pulls));
  const perMerged = (amount: number | null) => (amount === null || pulls.merged === 0 ? null : amount / pulls.merged);
  const lacking = (fact: keyof RunFacts) => runs.filter(({ facts }) => facts[fact] === null).length;
  return {
    version: 1,
    subject,
    ...period,
    repositories_seen: seen,
    total: { runs: runs.length, ...total },
    agents: [...Map.groupBy(runs, ({ agent }) => agent)]
      .map(([agent, own]) => ({ agent, runs: own.length, outcomes: outcomesOf(own), ...spentBy(own) }))
      .sort((a, b) => b.runs - a.runs || a.agent.localeCompare(b.agent)),
    pull_requests: pulls,
    per_merged: { tokens: perMerged(total.tokens), cost_usd: perMerged(total.cost_usd) },
    merged: each
      .flatMap(({ repository, pulls: own }) =>
        own
          .filter(({ state }) => state === 'merged')
          .map(({ number, passing, spent }) => ({ repository, number, passing_evidence: passing, ...spent })),
      )
      .sort((a, b) => (b.tokens ?? -1) - (a.tokens ?? -1)),
    refusals: refusalsOf(runs),
    repositories: each.map(({ repository, version, runs: own, pulls: opened }) => ({
      repository,
      version,
      runs: own.length,
      ...counted(opened),
      ...spentBy(own),
    })),
    unrecorded: {
      ending: repositories.flatMap(({ workflowRuns }) => workflowRuns).filter(({ facts }) => facts.tokens === null)
        .length,
      tokens: lacking('tokens'),
      cost_usd: lacking('usd'),
      refusals: lacking('refusals'),
    },
    unread: [...new Map(gaps.map((gap) => [JSON.stringify(gap), gap])).values()],
  };
}

/** Those that our runs opened, and that were merged or closed in the period, or were opened in it and are still open. */
function ownPulls(items: Map<number, ItemActivity>, period: Period) {
  const leadingTo = new Map<number, CountedRun[]>();
  const runsOf = (statuses: ItemActivity['statuses']) =>
    statuses.flatMap(({ agent, facts }) => (agent ? [{ agent, facts }] : []));
  for (const { statuses } of items.values()) {
    let from = 0;
    for (const [index, { created }] of statuses.entries()) {
      const opened = created.find((number) => items.get(number)?.pull);
      if (opened === undefined) continue;
      leadingTo.set(opened, runsOf(statuses.slice(from, index + 1)));
      from = index + 1;
    }
  }
  return [...items.values()].flatMap(({ number, pull, statuses }) => {
    const before = leadingTo.get(number);
    if (!pull || !(pull.isMarked || before) || !isInPeriod(period, pull.at)) return [];
    // Without the run that opened it, a sum of the rest would pass for the whole.
    return [{ ...pull, number, spent: spentBy(before ? [...before, ...runsOf(statuses)] : []) }];
  });
}

function counted(pulls: NonNullable<ItemActivity['pull']>[]): Pulls {
  const { merged = [], closed = [], open = [] } = Object.groupBy(pulls, ({ state }) => state);
  const with_passing_evidence = pulls.filter(({ passing }) => passing).length;
  return { merged: merged.length, closed: closed.length, open: open.length, with_passing_evidence };
}

function spentBy(runs: CountedRun[]): Spent {
  const sum = (fact: 'tokens' | 'usd') => {
    const known = runs.flatMap(({ facts }) => facts[fact] ?? []);
    const amount = known.reduce((all, one) => all + one, 0);
    // Runs that never called a model must not make the others look free.
    return known.length === 0 || (amount === 0 && known.length < runs.length) ? null : amount;
  };
  return { tokens: sum('tokens'), cost_usd: sum('usd') };
}

function outcomesOf(runs: CountedRun[]): Record<RunFacts['result'], number> {
  const outcomes = Object.fromEntries(RESULTS.map((result) => [result, 0])) as Record<RunFacts['result'], number>;
  for (const { facts } of runs) outcomes[facts.result]++;
  return outcomes;
}

function refusalsOf(runs: CountedRun[]): Overview['refusals'] {
  const entries = runs.flatMap(({ facts }) => facts.refusals ?? []);
  return [...Map.groupBy(entries, ([rule]) => rule)]
    .map(([rule, own]) => ({ rule, refusals: own.reduce((sum, [, count]) => sum + count, 0), runs: own.length }))
    .sort((a, b) => b.runs - a.runs || b.refusals - a.refusals || a.rule.localeCompare(b.rule));
}
