import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { uploadPatches } from '../artifacts/kept.ts';
import { downloadProposal } from '../artifacts/proposal.ts';
import type { Environment } from '../environment.ts';
import { Refusal, UserError } from '../errors.ts';
import { countedTokens, mostRefusing, type Proposal } from '../formats/proposal.ts';
import { emptyReport } from '../formats/report.ts';
import { type AgentTask, type ApprovalTask, type Task, taskDigest } from '../formats/task.ts';
import { viewerOf } from '../github/accounts.ts';
import { createReader } from '../github/api-reader.ts';
import { AttentionIssue } from '../github/attention.ts';
import { createClient, type GitHubClient } from '../github/client.ts';
import type { Job } from '../github/job.ts';
import { OwnComments } from '../github/own-comments.ts';
import type { GitHubReader } from '../github/reader.ts';
import { RunStatus } from '../github/status.ts';
import type { Log } from '../log.ts';
import type { DecisionLog } from '../policy/decision-log.ts';
import { isUntrusted } from '../policy/standing.ts';
import type { Secrets } from '../text/secrets.ts';
import { approve } from './approve.ts';
import { type DeliveryMeans, deliver, deliveryKey, standingFor } from './deliver.ts';
import { explain } from './explain.ts';
import { findOwnStatus } from './find-status.ts';
import { hold } from './hold.ts';
import type { Signing } from './land.ts';
import {
  type Conclusion,
  type Finalized,
  type Outlet,
  publishAbsence,
  publishFailure,
  publishReport,
  unpublished,
} from './publish.ts';
import { UnattendedOutlet } from './unattended.ts';
import { type VerifiedTask, verifyTask } from './verify-task.ts';

export interface FinalizeOptions {
  job: Job;
  /** The job's own token. It reads, and writes the status comment, so that a bad `appToken` cannot strand the label. */
  token: string;
  /** Pushes and writes in place of `token`. */
  appToken?: string;
  taskDigest?: string;
  dryRun?: boolean;
  signing?: Signing;
  /** Why the action's inputs cannot be used. Nothing is delivered, and the status comment says so. */
  badInput?: string;
  /** With `write_permission: true` the runner hands both over itself, and no artifact is read. */
  handed?: { task: Task; proposal: Proposal };
  decisions?: DecisionLog;
  host: Environment;
  secrets: Secrets;
  log: Log;
}

/** What the stage opens once it has a Task. */
interface Opened {
  github: GitHubReader;
  /** The client that applies the agent's writes. */
  writer: GitHubClient;
  client: GitHubClient;
  status: Outlet;
  folder: string;
}

const NO_TASK = 'The run left no Task: the parser stopped early, or its artifact was replaced. Give the command again.';
const NO_PROPOSAL =
  "The agent's job uploaded no Proposal: it failed, was cancelled or was skipped before it could. See its log, then re-run it or give the command again.";
const DRY_RUN = 'This was a dry run: nothing was pushed or written. The job summary shows each write.';
const START_CI = `CI does not start by itself on commits that the workflow's own token pushes. On the pull request, choose "Approve workflows to run", or close and reopen it. To have it start, give finalize a GitHub App's token as github_token.`;

/** The finalize stage. Whatever goes wrong, the run's status comment says so and its label goes. */
export async function finalize(options: FinalizeOptions): Promise<Finalized> {
  const { job, token, appToken, secrets, log } = options;
  const client = createClient({ token, apiUrl: job.apiUrl, log, secrets });
  const github = createReader({ client, repository: job.repository });

  // Nobody reads the log of a scheduled run.
  const scheduled = job.event.name === 'schedule' ? new UnattendedOutlet({ client, job, agent: null }) : null;

  let verified: VerifiedTask | null;
  try {
    verified = await obtainTask(options, github);
  } catch (error) {
    return publishFailure({ job, secrets, status: (await findOwnStatus(client, job)) ?? scheduled }, error);
  }
  if (!verified || verified.task.kind === 'none') {
    // Without a digest, "nothing to run" is only a claim. A status comment that is still open gives it the lie.
    const status = options.taskDigest ? null : await findOwnStatus(client, job);
    if (status) return publishAbsence({ job, secrets, status }, NO_TASK);
    const isUnexplained =
      scheduled && !verified && !(await new AttentionIssue({ client, job, agent: null }).isRaised());
    if (isUnexplained) return publishFailure({ job, secrets, status: scheduled }, new UserError(NO_TASK));
    if (verified) await scheduled?.recordNotRun().catch((error) => log.warn(`No Receipt was kept. ${explain(error)}`));
    return unpublished(emptyReport(null, { message: 'This run has no agent.' }), job);
  }

  const { task, digest } = verified;
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-proposal-'));
  const status = outletFor(task, client, job);
  const opened: Opened = {
    github,
    writer: appToken ? createClient({ token: appToken, apiUrl: job.apiUrl, log, secrets }) : client,
    client,
    status,
    folder: folder.path,
  };
  try {
    if (task.kind === 'agent' && task.checkup)
      return await (await import('../onboard/checkup/conclude.ts')).concludeCheckup(task, options);
    const result = await (task.kind === 'agent'
      ? deliverProposal(options, opened, task, digest)
      : deliverHeld(options, opened, task));
    if (!result) return await publishAbsence({ job, secrets, status }, NO_PROPOSAL);
    return await publishReport({ job, secrets, status }, task, await annotated(options, opened.writer, result));
  } catch (error) {
    return publishFailure({ job, secrets, status }, error);
  }
}

function outletFor(task: AgentTask | ApprovalTask, client: GitHubClient, job: Job): Outlet {
  if (task.target.kind !== 'repository') return new RunStatus({ client, job, number: task.target.number });
  return new UnattendedOutlet({ client, job, agent: task.kind === 'agent' ? task.agent.name : null });
}

async function obtainTask(options: FinalizeOptions, github: GitHubReader): Promise<VerifiedTask | null> {
  const { job, handed, badInput } = options;
  if (badInput) throw new UserError(badInput);
  if (handed) return { task: handed.task, digest: taskDigest(handed.task) };
  return verifyTask(job, github, options.taskDigest ?? '');
}

async function deliverProposal(
  options: FinalizeOptions,
  opened: Opened,
  task: AgentTask,
  digest: string,
): Promise<Conclusion | null> {
  const { job, handed, dryRun, decisions, secrets } = options;
  const { status, folder } = opened;
  const proposal = handed ? { ...handed.proposal, attempt: job.runAttempt } : await downloadProposal(folder);
  if (!proposal) return null;
  if (proposal.ending.task_digest !== digest) {
    throw new Refusal('The Proposal was made for another Task, perhaps by an earlier attempt. Re-run all jobs.');
  }

  const delivery = { ...meansOf(options, opened), task, proposal, applied: (await status.current())?.applied };
  const standing = await standingFor(delivery);
  const report = await deliver(delivery, standing);
  if (proposal.attempt < job.runAttempt) report.notices.unshift(`This is the work of attempt ${proposal.attempt}.`);
  if (!dryRun) {
    await hold({ task, proposal, report, status, secrets }).catch((error) => {
      report.problems.push(`What is held could not be kept and shown. ${explain(error)}`);
    });
  }
  const applied = {
    key: deliveryKey(task, proposal),
    writes: report.writes.filter((write) => write.status === 'applied'),
  };
  const refused = [...(proposal.ending.refusals ?? []), ...(decisions?.refusals() ?? [])];
  const ending = {
    outcome: report.outcome,
    tokens: countedTokens(report.usage),
    usd: report.usage.cost_usd,
    refusals: mostRefusing(refused.filter(([rule]) => !secrets.foundIn(rule))),
  };
  return {
    report,
    audience: standing.audience,
    record: { applied, ending, untrusted: isUntrusted(task, proposal.ending) },
  };
}

async function deliverHeld(options: FinalizeOptions, opened: Opened, task: ApprovalTask): Promise<Conclusion> {
  const { job, token } = options;
  const { client, folder } = opened;
  const comments = await new OwnComments({ client, job, number: task.target.number }).all();
  return approve({ means: meansOf(options, opened), task, job, token, folder, comments });
}

function meansOf(options: FinalizeOptions, { github, writer }: Opened): DeliveryMeans {
  const { job, token, appToken, dryRun, signing, decisions, host, secrets, log } = options;
  return {
    remote: { url: `${job.serverUrl}/${job.repository}.git`, token: appToken || token },
    push: !dryRun,
    client: dryRun ? null : writer,
    signing,
    keep: (files, kind) => uploadPatches(files, kind, job),
    serverUrl: job.serverUrl,
    github,
    decisions,
    host,
    secrets,
    log,
  };
}

/** Adds what follows from how this job was set up. */
async function annotated(
  { dryRun, appToken }: FinalizeOptions,
  writer: GitHubClient,
  result: Conclusion,
): Promise<Conclusion> {
  const { report, record } = result;
  const needsCi = !appToken && report.push?.status === 'applied';
  const notices = [...(dryRun ? [DRY_RUN] : []), ...(needsCi ? [START_CI] : []), ...report.notices];
  // A token that cannot say who it is has written nothing.
  const account = appToken && (await viewerOf(writer).catch(() => null))?.login;
  return { ...result, report: { ...report, notices }, record: { ...record, ...(account && { account }) } };
}
