import { downloadCheckup } from '../../artifacts/checkup.ts';
import type { Environment } from '../../environment.ts';
import { type Row, Subject } from '../../formats/checkup.ts';
import { emptyReport, type Report } from '../../formats/report.ts';
import type { AgentTask } from '../../formats/task.ts';
import { createReader } from '../../github/api-reader.ts';
import { createClient } from '../../github/client.ts';
import type { Job } from '../../github/job.ts';
import { RunStatus } from '../../github/status.ts';
import type { Log } from '../../log.ts';
import { standingOf } from '../../policy/standing.ts';
import { escapeMarkdown, truncate } from '../../text/quote.ts';
import type { Secrets } from '../../text/secrets.ts';
import { ok, problem, rowsOf, warning } from '../diagnosis.ts';
import { checkDelivery } from './delivery.ts';
import { unreadable } from './token.ts';

const MARKS: Record<Row['state'], string> = { ok: '✅', warning: '⚠️', problem: '❌', unchecked: '➖' };
const MAX_TEXT = 700;
const COMMENT_ROOM = 60_000;
const NO_FINDINGS =
  "The agent's job handed over nothing, so its checks are missing. Its log says why: a step before the runner may have failed.";

interface ConcludeOptions {
  job: Job;
  token: string;
  appToken?: string;
  host: Environment;
  secrets: Secrets;
  log: Log;
}

/** Finalize's part of `/strands doctor`: it adds its own checks, and publishes the table. It delivers nothing. */
export async function concludeCheckup(
  task: AgentTask,
  options: ConcludeOptions,
): Promise<{ report: Report; summary: string }> {
  const { job, token, appToken, host, secrets, log } = options;
  const { apiUrl, serverUrl, repository } = job;
  const client = createClient({ token, apiUrl, log, secrets });
  const github = createReader({ client, repository });
  const rows: Row[] = [];

  const own = await Promise.all([
    rowsOf('artifacts', async () => {
      const checkup = await downloadCheckup();
      if (!checkup) return [problem(NO_FINDINGS)];
      rows.push(...checkup.rows);
      return checkup.run_attempt === job.runAttempt
        ? [ok("The Task reached the agent's job, and its findings came back.")]
        : [warning(`The agent's job ran in attempt ${checkup.run_attempt}. To check it again, re-run all jobs.`)];
    }),
    rowsOf('token', async () =>
      (await unreadable(client, task, ['actions'])).map(() =>
        warning('Finalize cannot fetch held writes for /strands approve. Give its job "actions: read".'),
      ),
    ),
    checkDelivery({
      task,
      client: appToken ? createClient({ token: appToken, apiUrl, log, secrets }) : client,
      remote: { url: `${serverUrl}/${repository}.git`, token: appToken || token },
      isApp: Boolean(appToken),
      policy: standingOf(task, { github, serverUrl, secrets, ending: null }).then(({ policy }) => policy),
      host,
    }),
  ]);
  const all = [...rows, ...own.flat()]
    .map((row) => ({ ...row, text: truncate(secrets.redact(row.text), MAX_TEXT) }))
    .toSorted((a, b) => Subject.options.indexOf(a.subject) - Subject.options.indexOf(b.subject));

  const problems = all.filter(({ state }) => state === 'problem').map(({ subject, text }) => `${subject}: ${text}`);
  const delivered = problems.length === 0;
  const summary = render(all, job.runUrl);
  if (task.target.kind !== 'repository')
    await new RunStatus({ client, job, number: task.target.number }).finish(summary, { delivered });
  return { report: { ...emptyReport('doctor', { message: '' }), outcome: 'completed', problems, delivered }, summary };
}

/** The rows of the agent's job are not trusted, and stay text. */
function render(rows: Row[], runUrl: string, room = MAX_TEXT): string {
  const count = (wanted: Row['state']) => rows.filter(({ state }) => state === wanted).length;
  const problems = count('problem');
  const verdict =
    problems === 0
      ? '✅ The doctor found no problem'
      : `❌ The doctor found ${problems} problem${problems === 1 ? '' : 's'}`;
  const markdown = [
    `### ${verdict}`,
    '',
    '| | Check | Result |',
    '|---|---|---|',
    ...rows.map(
      ({ state, subject, text }) => `| ${MARKS[state]} | ${subject} | ${escapeMarkdown(truncate(text, room))} |`,
    ),
    '',
    `<sub>Warnings: ${count('warning')} · unchecked: ${count('unchecked')} · [run](${runUrl})</sub>`,
  ].join('\n');
  return markdown.length <= COMMENT_ROOM ? markdown : render(rows, runUrl, Math.floor(room / 2));
}
