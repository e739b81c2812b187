import { tipOf } from '../commits/bundle.ts';
import type { Environment } from '../environment.ts';
import { digestOf } from '../formats/digest.ts';
import { verdictOf } from '../formats/evidence.ts';
import type { Ending, Proposal } from '../formats/proposal.ts';
import { arrived, type PushResult, type Report, type WriteResult } from '../formats/report.ts';
import type { DeliveryLedger } from '../formats/status.ts';
import type { AgentTask } from '../formats/task.ts';
import type { Remote } from '../git/git.ts';
import type { GitHubClient } from '../github/client.ts';
import type { GitHubReader } from '../github/reader.ts';
import type { Log } from '../log.ts';
import type { DecisionLog } from '../policy/decision-log.ts';
import { type Standing, standingOf } from '../policy/standing.ts';
import { audienceOf } from '../text/audience.ts';
import type { Secrets } from '../text/secrets.ts';
import type { Attachment } from '../writes/kind.ts';
import { comparePage } from '../writes/kinds/create-pull-request.ts';
import { replayWrites } from '../writes/replay.ts';
import { attachmentFor, cleaned, showOnPullRequest, withoutWords } from './evidence.ts';
import { explain } from './explain.ts';
import type { Signing } from './land.ts';
import { withLandedIds, writesWithLandedIds } from './landed-ids.ts';
import { decideLastMessage, maySpeak } from './last-message.ts';
import { withOwnItems } from './own-items.ts';
import { type Keep, keepOnDisk, keepWithheld } from './patch.ts';
import { basesOf, isBranchEmpty, opensPullRequest, pullRequestOf } from './pull-request.ts';
import { pushCommits } from './push.ts';

/** How a job reaches the repository, whichever Proposal it delivers. */
export interface DeliveryMeans {
  remote: Remote;
  /** False previews the push. */
  push: boolean;
  github: GitHubReader;
  /** Without one, writes are previewed. */
  client?: GitHubClient | null;
  /** By default `auto`. It takes a client. */
  signing?: Signing | undefined;
  /** In a local run, the address that the user commits with. */
  address?: string | null;
  serverUrl: string;
  host: Environment;
  secrets: Secrets;
  log: Log;
  decisions?: DecisionLog | undefined;
  keep?: Keep;
}

export interface DeliverOptions extends DeliveryMeans {
  /** Verified by the caller. The Proposal is not. */
  task: AgentTask;
  proposal: Proposal & { unreadable?: readonly string[] };
  /** What an earlier attempt, or the run that held this Proposal, recorded as applied. */
  applied?: DeliveryLedger['applied'];
  /** The held writes that a maintainer has released, and what became of the commits when they were held. */
  approval?: { key: string; approver: string; writes: string[]; push: PushResult | null };
}

export function standingFor({ task, proposal, github, serverUrl, secrets, decisions }: DeliverOptions) {
  return standingOf(task, { github, serverUrl, secrets, ending: proposal.ending, log: decisions });
}

/** Decides every commit and write of a Proposal again, delivers those that pass, and says what became of each, redacted. */
export async function deliver(options: DeliverOptions, derived?: Standing): Promise<Report> {
  const { task, proposal, approval, remote, host, secrets, log } = options;
  const { ending, bundle } = proposal;
  const standing = derived ?? (await standingFor(options));
  const { policy, audience } = standing;

  const { client = null, keep = keepOnDisk, signing = 'auto', address = null } = options;
  const key = approval?.key ?? deliveryKey(task, proposal);
  const own = await withOwnItems({ task, github: options.github, client, key, writes: proposal.writes });
  const judged = await endCommit(options);
  // Evidence counts only for the very commit that it names.
  const given = ending.evidence?.commit === judged ? cleaned(ending.evidence, secrets) : null;
  policy.setChecks(verdictOf(given));
  const push = bundle
    ? await pushCommits({
        task,
        policy,
        audience,
        bundle,
        remote,
        push: options.push,
        approver: approval?.approver,
        pusher: client ? { client, signing } : { address },
        bases: basesOf(task, proposal.writes),
        keep,
        host,
        secrets,
      })
    : (approval?.push ?? null);
  const landed = push?.commits ?? [];
  const commit = withLandedIds(judged, landed);
  const evidence = given && { ...given, commit };
  const { kept, problems: notKept } = await keepWithheld(proposal, keep, secrets);
  const attachment = attachmentFor(evidence, commit, !push);

  const replayed = await replayWrites({
    task: own.task,
    writes: writesWithLandedIds(proposal.writes, landed),
    policy,
    client,
    pushTo: { remote, host },
    key,
    push,
    isBranchEmpty: !client && !push && opensPullRequest(proposal.writes) && (await isBranchEmpty(task, options.github)),
    attachment,
    audience: { ...audience, issues: audienceOf(own.task, audience).issues },
    log,
    earlier: options.applied?.key === key ? options.applied.writes : [],
    approved: approval?.writes,
    approver: approval?.approver,
  });

  // A write is decided with the evidence that it carries. The Report, and a description that we edit, are no writes.
  const shown = evidence && !maySpeak(standing, approval?.approver) ? withoutWords(evidence) : evidence;
  const update = replayed.some((write) => opensPullRequest([write]) && arrived(write)) ? evidence : shown;
  const joined =
    push && client && bundle
      ? await onPullRequest(push, replayed, attachmentFor(update, commit, false), standing, client)
      : { push, problems: [] };
  const last = decideLastMessage(
    { ...ending, message: withLandedIds(ending.message, landed) },
    standing,
    approval?.approver,
  );
  const writes = [...replayed, ...last.writes];

  const withheld = ending.withheld.map(({ path, reason }) => `The change to ${path} was withheld. ${reason}`);
  const hidden = ending.hidden_files.map((path) => `${path} was not committed: the policy hides it from the agent.`);
  const problems = [...(proposal.unreadable ?? []), ...withheld, ...notKept, ...joined.problems, ...last.problems];
  return secrets.redactIn<Report>({
    version: 1,
    agent: task.agent.name,
    outcome: ending.outcome,
    message: last.message,
    usage: ending.usage,
    push: joined.push,
    kept,
    evidence: shown,
    writes,
    refused_hosts: ending.refused_hosts.filter(({ host, rule }) => !secrets.foundIn(`${host} ${rule}`)),
    problems,
    notices: [...ending.notices, ...hidden, ...own.notices, ...last.notices],
    delivered:
      isFinished(ending) && problems.length === 0 && writes.every(arrived) && (!push || pushArrived(push, task)),
  });
}

/** The commit that the work branch ends on after this run, as the agent's job knew it. */
async function endCommit({ task, proposal: { bundle }, approval }: DeliverOptions): Promise<string> {
  const pushed = approval?.push?.commits.at(-1);
  if (!bundle) return pushed?.was ?? pushed?.id ?? task.start_commit;
  // A bundle that cannot be read is refused when it is pushed.
  return tipOf(bundle).catch(() => '');
}

/** Commits that joined an open pull request bring it their evidence. Those with none get a link that opens one. */
async function onPullRequest(
  push: PushResult,
  writes: readonly WriteResult[],
  attachment: Attachment,
  standing: Standing,
  client: GitHubClient,
) {
  const { task, audience } = standing;
  if (push.status !== 'applied') return { push, problems: [] };
  try {
    const opened = writes.find((write) => opensPullRequest([write]));
    const number = opened?.created ?? (await pullRequestOf(push, task, client));
    if (number !== null) await showOnPullRequest(number, push, attachment, standing, client);
    // On an issue, a pull request that failed has left a comment with this link.
    const hasLink = opened && task.target.kind === 'issue';
    if (number !== null || hasLink || task.target.kind === 'pull_request') return { push, problems: [] };
    return { push: { ...push, compare_url: comparePage(task.base_branch, push.branch, audience) }, problems: [] };
  } catch (error) {
    return {
      push,
      problems: [`The pull request's evidence could not be brought up to date. ${explain(error)}`],
    };
  }
}

/** Of the writes alone: if a re-run of every job proposes the same ones, they are not sent twice. */
export function deliveryKey(task: AgentTask, { writes }: Pick<Proposal, 'writes'>): string {
  return `${task.run_id}:${digestOf(JSON.stringify(writes))}`;
}

function isFinished({ outcome }: Pick<Ending, 'outcome'>): boolean {
  return outcome === 'completed' || outcome === 'handed_off';
}

/** A pull request does not have what went to a side branch. From an issue, any branch can become the pull request. */
export function pushArrived(push: PushResult, task: AgentTask): boolean {
  return arrived(push) && (push.branch === task.branch_name || task.target.kind !== 'pull_request');
}
