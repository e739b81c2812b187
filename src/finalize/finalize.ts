import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { PATCH_ARTIFACT, uploadPatch } from '../artifacts/kept.ts';
import { downloadProposal } from '../artifacts/proposal.ts';
import { messageOf, Refusal, UserError } from '../errors.ts';
import type { Proposal } from '../formats/proposal.ts';
import { emptyReport, type Report } from '../formats/report.ts';
import { type AgentTask, type ApprovalTask, type Task, taskDigest } from '../formats/task.ts';
import { createReader } from '../github/api-reader.ts';
import { createClient, type GitHubClient } from '../github/client.ts';
import type { Job } from '../github/job.ts';
import { markerLength, RunStatus, type Status } from '../github/status.ts';
import type { Environment, Log } from '../log.ts';
import type { DecisionLog } from '../policy/decision-log.ts';
import { audienceOf } from '../text/audience.ts';
import { sanitiseOutbound } from '../text/outbound.ts';
import { codeBlock, escapeMarkdown, truncate } from '../text/quote.ts';
import type { Secrets } from '../text/secrets.ts';
import { approve } from './approve.ts';
import { type DeliverOptions, deliver, deliveryKey, isUntrusted } from './deliver.ts';
import { findOwnStatus } from './find-status.ts';
import { hold } from './hold.ts';
import { TRY_AGAIN } from './push.ts';
import { renderReport } from './render.ts';
import { verifyTask } from './verify-task.ts';

export interface FinalizeOptions {
  job: Job;
  /** The job's own token. It reads, and writes the status comment, so that a bad `appToken` cannot strand the label. */
  token: string;
  /** Pushes and writes in place of `token`. */
  appToken?: string;
  taskDigest?: string;
  dryRun?: boolean;
  /** Why the action's inputs cannot be used. Nothing is delivered, and the status comment says so. */
  badInput?: string;
  /** With `write_permission: true` the runner hands both over itself, and no artifact is read. */
  handed?: { task: Task; proposal: Proposal };
  decisions?: DecisionLog;
  host: Environment;
  secrets: Secrets;
  log: Log;
}

export interface Finalized {
  report: Report;
  /** The Report as Markdown for the job summary, with each write that was not applied shown in full. */
  summary: string;
}

interface Context extends FinalizeOptions {
  client: GitHubClient;
  status: RunStatus;
  folder: string;
}

/** A Report, and what the status comment is to record beside it. */
interface Result {
  report: Report;
  record: Partial<Status>;
}

/** A comment holds 65,536 characters, and a job summary 1 MiB with the audit. The rest is for markers and notes. */
const COMMENT_ROOM = 63_000;
const SUMMARY_ROOM = 150_000;

const NO_TASK = 'The run left no Task: the parser stopped early, or its artifact was replaced. Give the command again.';
const NO_PROPOSAL =
  "The agent's job uploaded no Proposal: it failed, was cancelled or was skipped before it could. See its log, then re-run it or give the command again.";
const START_CI =
  "CI does not start by itself on commits pushed with the workflow's own token. On the pull request, choose \"Approve workflows to run\", or close and reopen it. With a GitHub App's token as finalize's github_token, it does.";

/** The finalize stage. Whatever goes wrong, the run's status comment says so and its label goes. */
export async function finalize(options: FinalizeOptions): Promise<Finalized> {
  const { job, token, handed, log } = options;
  const client = createClient({ token, apiUrl: job.apiUrl, log });
  const github = createReader({ client, repository: job.repository });

  let verified: Awaited<ReturnType<typeof verifyTask>>;
  try {
    if (options.badInput) throw new UserError(options.badInput);
    verified = handed
      ? { task: handed.task, digest: taskDigest(handed.task) }
      : await verifyTask(job, github, options.taskDigest ?? '');
  } catch (error) {
    return reportFailure(options, await findOwnStatus(client, job), null, explain(error));
  }
  if (!verified || verified.task.kind === 'none') {
    const status = verified && (options.taskDigest || handed) ? null : await findOwnStatus(client, job);
    const reason = verified?.task.kind === 'none' ? verified.task.reason : 'This run has no Task.';
    return status ? reportAbsence(options, status, null, NO_TASK) : summarised(emptyReport(null, { message: reason }));
  }

  const { task, digest } = verified;
  const agent = task.kind === 'agent' ? task.agent.name : null;
  const status = new RunStatus({ client, job, number: task.target.number });
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-proposal-'));
  const context = { ...options, client, status, folder: folder.path };
  let result: Result | null;
  try {
    result = await (task.kind === 'agent' ? deliverProposal(context, task, digest) : deliverApproved(context, task));
  } catch (error) {
    return reportFailure(options, status, agent, explain(error));
  }
  return result ? publish(context, task, result) : reportAbsence(options, status, agent, NO_PROPOSAL);
}

async function deliverProposal(context: Context, task: AgentTask, digest: string): Promise<Result | null> {
  const { job, status, handed, dryRun } = context;
  const proposal = handed ? { ...handed.proposal, attempt: job.runAttempt } : await downloadProposal(context.folder);
  if (!proposal) return null;
  if (proposal.ending.task_digest !== digest) {
    throw new Refusal('The Proposal was made for another Task, perhaps by an earlier attempt. Re-run all jobs.');
  }

  const before = (await status.current())?.applied;
  const report = await deliver({ ...delivery(context), task, proposal, applied: before });
  if (proposal.attempt < job.runAttempt) report.notices.unshift(`This is the work of attempt ${proposal.attempt}.`);
  if (!dryRun) {
    await hold({ task, proposal, report, status }).catch((error) => {
      report.problems.push(context.secrets.redact(`What is held could not be kept and shown. ${explain(error)}`));
    });
  }
  const applied = {
    key: deliveryKey(task, proposal),
    writes: report.writes.filter(({ status }) => status === 'applied'),
  };
  return { report, record: { applied, untrusted: isUntrusted(task, proposal.ending) } };
}

async function deliverApproved(context: Context, task: ApprovalTask): Promise<Result> {
  const { job, token, status, folder } = context;
  return approve({ ...delivery(context), task, job, token, folder, comments: await status.comments() });
}

function delivery(context: Context): Omit<DeliverOptions, 'task' | 'proposal'> {
  const { job, token, appToken, dryRun, client, decisions, host, secrets, log } = context;
  const { repository, serverUrl, apiUrl } = job;
  const writer = appToken ? createClient({ token: appToken, apiUrl, log }) : client;
  const keep = async (file: string) => {
    await uploadPatch(file);
    return {
      fetch: [`gh run download ${job.runId} --repo ${repository} --name ${PATCH_ARTIFACT}`],
      path: basename(file),
    };
  };
  return {
    remote: { url: `${serverUrl}/${repository}.git`, token: appToken || token },
    push: !dryRun,
    github: createReader({ client, repository }),
    client: dryRun ? null : writer,
    keep,
    serverUrl,
    host,
    secrets,
    log,
    ...(decisions && { decisions }),
  };
}

/** Turns the status comment into the Report. */
async function publish(
  context: Context,
  task: AgentTask | ApprovalTask,
  { report, record }: Result,
): Promise<Finalized> {
  const { job, secrets, status, dryRun } = context;
  if (dryRun)
    report.notices.unshift('This was a dry run: nothing was pushed or written. The job summary shows each write.');
  if (report.push?.status === 'applied' && !context.appToken) report.notices.unshift(START_CI);

  const audience = audienceOf(task, { serverUrl: job.serverUrl, secrets });
  const rendering = { runUrl: job.runUrl, sanitise: (markdown: string) => sanitiseOutbound(markdown, audience) };
  // An edit notifies nobody unless it adds a mention, and a question that nobody sees stalls the work.
  const ping = report.outcome === 'handed_off' && !task.actor.login.endsWith('[bot]') ? `@${task.actor.login}\n\n` : '';
  const created = report.writes.flatMap((write) => write.created ?? []);
  const room = COMMENT_ROOM - markerLength(record);
  try {
    await status.finish(ping + renderReport(report, { ...rendering, room }), {
      ...record,
      created,
      delivered: report.delivered,
    });
  } catch (error) {
    report.delivered = false;
    report.problems.push(secrets.redact(`The status comment or the label could not be updated. ${explain(error)}`));
  }
  return { report, summary: renderReport(report, { ...rendering, room: SUMMARY_ROOM, previews: true }) };
}

/** Finding nothing is no fault if this attempt has had its answer: from the parser, or from a runner that may write. */
async function reportAbsence(options: FinalizeOptions, status: RunStatus, agent: string | null, problem: string) {
  const current = await status.current().catch(() => null);
  if (!current?.finished || current.attempt !== options.job.runAttempt)
    return reportFailure(options, status, agent, problem);
  await status.removeLabel();
  const message = 'An earlier job of this run has answered in the status comment.';
  return summarised(emptyReport(agent, current.delivered ? { message } : { problem: message }));
}

async function reportFailure(
  { job, secrets }: FinalizeOptions,
  status: RunStatus | null,
  agent: string | null,
  problem: string,
): Promise<Finalized> {
  const report = emptyReport(agent, { problem: secrets.redact(problem) });
  const { summary } = summarised(report, job.runUrl);
  const earlier = await status?.current().catch(() => null);
  // What an earlier attempt delivered is still true, so its Report stays.
  const note = `❌ Attempt ${job.runAttempt} delivered nothing. ${escapeMarkdown(truncate(secrets.redact(problem), 300))}`;
  await status?.finish(
    earlier?.finished ? `${note}\n\n${earlier.text.replace(/^❌ Attempt .*\n\n/, '')}` : summary,
    {},
  );
  return { report, summary };
}

function summarised(report: Report, runUrl?: string): Finalized {
  const options = { room: COMMENT_ROOM, sanitise: codeBlock, ...(runUrl && { runUrl }) };
  return { report, summary: renderReport(report, options) };
}

function explain(error: unknown): string {
  return error instanceof UserError ? error.message : `${messageOf(error)}. ${TRY_AGAIN}`;
}
