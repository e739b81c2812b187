import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { readBundle } from '../commits/bundle.ts';
import { type Fault, judge, mayBeKept, pushRequest } from '../commits/judge.ts';
import { type CommitSet, listCommits, readCommits } from '../commits/read.ts';
import type { Environment } from '../environment.ts';
import { Refusal } from '../errors.ts';
import { arrived, type PushResult } from '../formats/report.ts';
import type { AgentTask } from '../formats/task.ts';
import { type Commit, commitsById, isReached, newCommits } from '../git/commits.ts';
import type { Remote } from '../git/git.ts';
import { identityIn } from '../git/identity.ts';
import { hiddenTest } from '../policy/hidden.ts';
import type { Decision } from '../policy/request.ts';
import type { Standing } from '../policy/standing.ts';
import { truncate } from '../text/quote.ts';
import type { Secrets } from '../text/secrets.ts';
import { branchHolding, earlierCopies, ownBranches, refsToFetch, sideBranch } from './branches.ts';
import type { Copies } from './copies.ts';
import { explain, TRY_AGAIN } from './explain.ts';
import { commitsBeyond, receive } from './incoming.ts';
import { type Landed, land, type Pusher } from './land.ts';
import { withLandedIds } from './landed-ids.ts';
import { type Keep, keepCommits } from './patch.ts';
import { FreshRepository, type NotPushed } from './repository.ts';

export interface PushOptions extends Standing {
  bundle: string;
  remote: Remote;
  /** False checks everything and pushes nothing. */
  push: boolean;
  /** Who has approved these very commits, if anybody has. */
  approver: string | undefined;
  pusher: Pusher;
  /** The branches that the commits are meant to be merged into. */
  bases: readonly string[];
  keep: Keep;
  host: Environment;
  secrets: Secrets;
}

type PushOutcome = Pick<PushResult, 'status' | 'branch' | 'reason' | 'signed'> & { copies?: Copies };

/** The bundle's commits, read in a fresh repository. */
interface Received {
  repository: FreshRepository;
  tip: string;
  last: Commit;
  set: CommitSet;
}

/** Checks the very commits that it then pushes. Null if the bundle holds nothing new. It never throws. */
export async function pushCommits(options: PushOptions): Promise<PushResult | null> {
  const { task } = options;
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-finalize-'));
  try {
    return await checkAndPush(options, folder.path);
  } catch (error) {
    const status = error instanceof Refusal ? 'refused' : 'failed';
    return { status, branch: task.branch_name, commits: [], reason: explain(error) };
  }
}

async function checkAndPush(options: PushOptions, folder: string): Promise<PushResult | null> {
  const { task, secrets } = options;
  const bundle = await readBundle(options.bundle);
  const { tip } = bundle;
  const repository = await FreshRepository.open(folder, options.host, options.remote, refsToFetch(task, tip));
  await receive(repository, bundle);

  const commits = await commitsBeyond(repository, tip, [...repository.heads.values()]);
  const last = commits.at(-1);
  if (!last) {
    const branch = await branchHolding(repository, task, tip);
    if (!branch) return null;
    const earlier = await listCommits(repository.git, tip, bundle.prerequisites);
    return { ...reached('applied', task, branch), commits: asReported(earlier, secrets) };
  }

  const copied = await earlierCopies(repository, task, commits, bundle);
  if (copied) {
    const { branch, copies } = copied;
    if (!ownBranches(task, tip).includes(branch)) return null;
    const [copy] = await commitsById(repository.git, [copies.get(tip) ?? tip]);
    const summary = asReported(commits, secrets, copies);
    return { ...reached('applied', task, branch), ...(copy?.hasSignature && { signed: true }), commits: summary };
  }

  const set = await readCommits(repository, commits, secrets);
  const { reason, copies, ...pushed } = await decideAndPush(options, { repository, tip, last, set });
  const result = {
    ...pushed,
    commits: asReported(commits, secrets, copies),
    ...(reason && { reason }),
  };
  if (arrived(result)) return result;
  try {
    return {
      ...result,
      patch: await keepCommits({ repository, set, tip, bundle: options.bundle, keep: options.keep, secrets }),
    };
  } catch (error) {
    const why = `${result.reason} The patch was not kept: ${explain(error)}`;
    return { ...result, status: 'failed', reason: why };
  }
}

async function decideAndPush(options: PushOptions, received: Received): Promise<PushOutcome> {
  const { task, secrets } = options;
  const { tip } = received;
  const obstacle = await obstacleTo(task, received);
  if (obstacle) {
    faultsIn(options, received.set, null);
    return { status: 'refused', branch: task.branch_name, reason: obstacle };
  }

  const side = sideBranch(task, tip);
  const first = (await mayExtendWorkBranch(task, received)) ? task.branch_name : side;
  // Somebody can still get in between the check and the push, and then the side branch has its turn.
  for (let branch = first; ; branch = side) {
    const objection = objectionTo(options, received.set, branch);
    if (objection) return objection;
    if (!options.push) return reached('previewed', task, branch);
    try {
      const outcome = await landOwn(options, received, tip, branch);
      if (outcome.status === 'landed') return applied(outcome, reached('applied', task, branch));
      if (outcome.status === 'workflows' && isNewFromDefault(task, received, branch))
        return await catchUpAndPush(options, received, branch);
      if (outcome.status !== 'occupied' || branch === side) {
        return { status: 'failed', branch, reason: explainFailure(outcome, secrets) };
      }
    } catch (error) {
      return { status: 'failed', branch, reason: explain(error) };
    }
  }
}

/** A commit from before the run counts as new if its branch has dropped it since, but it is not ours to copy. */
async function landOwn(
  { task, pusher, audience, bases }: PushOptions,
  { repository, tip, last }: Received,
  end: string,
  branch: string,
): Promise<Landed | NotPushed> {
  const others = [task.start_commit, ...repository.heads.values(), ...(end === tip ? [] : [`${end}^2`])];
  return land(
    { repository, pusher, audience, bases, last },
    await newCommits(repository.git, end, others),
    end,
    branch,
  );
}

function applied({ copies, isSigned, note }: Landed, pushed: PushOutcome): PushOutcome {
  const reason = [pushed.reason, note].filter(Boolean).join(' ');
  return { ...pushed, copies, ...(isSigned && { signed: true }), ...(reason && { reason }) };
}

async function obstacleTo(task: AgentTask, { repository, tip }: Received): Promise<string | null> {
  if (task.cannot_push) return task.cannot_push;
  const builds = await repository.descends(tip, task.start_commit);
  return builds ? null : `The commits do not build on ${task.start_commit}, where the run started.`;
}

function isNewFromDefault(task: AgentTask, { repository, set }: Received, branch: string): boolean {
  const isOurDoing = set.changes.some(({ path }) => path.startsWith('.github/workflows/'));
  return task.target.kind !== 'pull_request' && !repository.heads.has(`refs/heads/${branch}`) && !isOurDoing;
}

/** GitHub compares a new branch's workflows with the default branch's, so one that changed there counts as ours. */
async function catchUpAndPush(options: PushOptions, received: Received, branch: string): Promise<PushOutcome> {
  const { task, secrets } = options;
  const { repository, tip, last } = received;
  const why = `A workflow changed on ${task.default_branch} during the run, and GitHub takes no new branch with the old one`;
  const merge = await repository.merge(tip, task.default_branch, identityIn(last.committer));
  if (!merge)
    return {
      status: 'failed',
      branch,
      reason: `${why}. The commits conflict with ${task.default_branch}: give the command again.`,
    };
  const outcome = await landOwn(options, received, merge, branch);
  if (outcome.status !== 'landed') return { status: 'failed', branch, reason: explainFailure(outcome, secrets) };
  return applied(outcome, { status: 'applied', branch, reason: `${why}, so ${task.default_branch} was merged in.` });
}

/** Not if somebody has pushed to it since the run started, taken commits off it, or deleted it. */
async function mayExtendWorkBranch(task: AgentTask, { repository, tip }: Received): Promise<boolean> {
  if (task.branch_name === task.default_branch) return false;
  const head = repository.heads.get(`refs/heads/${task.branch_name}`);
  if (!head) return task.target.kind !== 'pull_request';
  const startIsKept =
    head === task.start_commit || (await isReached(repository.git, task.start_commit, [...repository.heads.values()]));
  return startIsKept && repository.descends(tip, head);
}

/** Throws a Refusal for commits that may not even be kept. */
function faultsIn(
  { policy, audience, host, remote }: PushOptions,
  set: CommitSet,
  decide: ((path: string) => Decision) | null,
): Fault[] {
  // A rule may name a file by its absolute path, which is the same in each job of a workflow.
  const workspace = isAbsolute(remote.url) ? remote.url : (host.GITHUB_WORKSPACE ?? '/workspace');
  const isHidden = hiddenTest(policy, { home: host.HOME, workspace });
  const faults = judge(set, { audience, decide, isHidden: ({ path }) => isHidden(path) });
  const barred = faults.filter((fault) => !mayBeKept(fault));
  if (barred.length > 0) throw new Refusal(firstFew(barred.map(({ reason }) => reason)));
  return faults;
}

function objectionTo(options: PushOptions, set: CommitSet, branch: string): PushOutcome | null {
  const { policy, approver } = options;
  const decisions = new Map<string, Decision>();
  const faults = faultsIn(options, set, (path) => {
    const decision =
      decisions.get(path) ?? policy.decide({ ...pushRequest(path, branch), ...(approver && { approver }) });
    decisions.set(path, decision);
    return decision;
  });
  if (faults.length > 0) return { status: 'refused', branch, reason: firstFew(faults.map(({ reason }) => reason)) };
  const held = [...decisions].filter(([, { approval }]) => approval !== undefined && !approver);
  if (held.length === 0) return null;
  return { status: 'held', branch, reason: firstFew(held.map(([path, { approval }]) => `${path}: ${approval}`)) };
}

function reached(status: 'applied' | 'previewed', { branch_name }: AgentTask, branch: string): PushOutcome {
  if (branch === branch_name) return { status, branch };
  const reason = `${branch_name} changed during the run, or is checked out, so it was left alone. Merge this side branch into it.`;
  return { status, branch, reason };
}

function explainFailure({ status, message }: NotPushed, secrets: Secrets): string {
  const said = `The push was not accepted: ${truncate(secrets.redact(message), 500).replace(/\.$/, '')}.`;
  if (status === 'forbidden') return `${said} The token needs "contents: write".`;
  if (status === 'unsigned') return `${said} GitHub signs them unless finalize has "sign_commits: false".`;
  if (status === 'interrupted') return `${said} ${TRY_AGAIN}`;
  return status === 'workflows'
    ? `${said} To push workflow files, give finalize an App's token with "Workflows: write" as github_token, and see that the step which makes the token asks for it.`
    : said;
}

function firstFew(reasons: string[]): string {
  const sentences = [...new Set(reasons)];
  const more = sentences.length - 5;
  return [...sentences.slice(0, 5), ...(more > 0 ? [`And ${more} more.`] : [])].join(' ');
}

function asReported(commits: readonly Commit[], secrets: Secrets, copies?: Copies): PushResult['commits'] {
  const summary = commits.map(({ id, subject }) => {
    const copy = copies?.get(id);
    return { id: copy ?? id, subject, ...(copy && { was: id }) };
  });
  return summary.map((each) => ({
    ...each,
    subject: truncate(secrets.redact(withLandedIds(each.subject, summary)), 200),
  }));
}
