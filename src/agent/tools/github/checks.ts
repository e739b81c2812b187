import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { statusOf } from '../../../errors.ts';
import type { Passage } from '../../../formats/task.ts';
import type { Check, GitHubReader } from '../../../github/reader.ts';
import { sanitiseInbound } from '../../../text/inbound.ts';
import { stripInvisible } from '../../../text/invisible.ts';
import { truncate } from '../../../text/quote.ts';
import { defineTool, type Tool } from '../../tool.ts';
import { itemNumber, pullRequest, type Sources } from './sources.ts';

const NOT_FAILED = ['success', 'neutral', 'skipped', 'pending'];
/** A matrix often fails in the same way in every job. */
const MAX_LOGS = 5;
const MAX_STEPS = 3;
const STEP_LINES = 120;
const MAX_LINE = 400;
const MAX_SUMMARY = 2_000;

export function failedChecksTool(sources: Sources): Tool {
  const { github, task } = sources;
  return defineTool({
    name: 'get_failed_checks',
    description: "Lists a commit's failed CI checks, with the end of each failing step's log.",
    schema: z.object({
      pr_number: itemNumber.nullish().describe('Default: the commit that this run started from'),
      name: z.string().nullish().describe('Only checks whose name holds this'),
    }),
    async run({ pr_number, name }) {
      const commit = pr_number ? (await pullRequest(sources, null, pr_number)).head.commit : task.start_commit;
      const notes = new Set<string>();
      const found = await Promise.all([
        withScope('checks', github.checkRuns(commit), notes),
        withScope('statuses', github.statuses(commit), notes),
      ]);
      const checks = found.flatMap((each) => each ?? []).filter((check) => !name || check.name.includes(name));
      const failed = checks.filter(({ conclusion }) => !NOT_FAILED.includes(conclusion));
      // A failed job cancels the rest of its matrix, whose logs say nothing.
      failed.sort((a, b) => Number(a.conclusion === 'cancelled') - Number(b.conclusion === 'cancelled'));
      const withLog = failed.filter(({ jobId }) => jobId !== null);
      if (withLog.length > MAX_LOGS) notes.add(`Logs are shown for ${MAX_LOGS}. Give a name to see another.`);
      const passages = await Promise.all(
        failed.map((check) => describe(github, check, withLog.slice(0, MAX_LOGS).includes(check), notes)),
      );
      const pending = checks.filter(({ conclusion }) => conclusion === 'pending').length;
      const counts = `Checks on ${commit.slice(0, 12)}: ${checks.length}, of which failed ${failed.length}, still running ${pending}.`;
      return [[counts, ...notes].join('\n'), ...passages];
    },
  });
}

/** Any workflow or app can attach a check to a commit, and a log holds whatever its job printed: a comment, say. */
async function describe(github: GitHubReader, check: Check, showLog: boolean, notes: Set<string>): Promise<Passage> {
  const { name, conclusion, summary, jobId } = check;
  const log = showLog && jobId !== null ? await withScope('actions', failingSteps(github.jobLog(jobId)), notes) : '';
  const parts = [stripInvisible(`${name}: ${conclusion}`), truncate(sanitiseInbound(summary), MAX_SUMMARY), log];
  return { source: 'a failed check', trusted: false, text: parts.filter(Boolean).join('\n') };
}

/** A scope that the token lacks turns off that one part. */
async function withScope<T>(scope: string, reading: Promise<T>, notes: Set<string>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    const status = statusOf(error);
    if (status === 403) notes.add(`Not all could be read: the job lacks the permission "${scope}: read".`);
    else if (status === 404 || status === 410)
      notes.add(`Not all could be read: GitHub no longer has the ${scope} data.`);
    else throw error;
    return null;
  }
}

/** Of each step that reported an error, its command and the lines up to its last error. Clean-up follows those. */
async function failingSteps(log: AsyncIterable<string>): Promise<string> {
  const failures = new Map<number, string[]>();
  let step = { index: 0, command: '', inPreamble: false };
  let tail: string[] = [];
  for await (const raw of log) {
    const line = truncate(stripVTControlCharacters(raw).replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/, ''), MAX_LINE);
    if (line.startsWith('##[group]Run ')) {
      step = { index: step.index + 1, command: `$ ${line.slice('##[group]Run '.length)}`, inPreamble: true };
      tail = [];
    } else if (line.startsWith('##[endgroup]')) {
      step.inPreamble = false;
    } else if (!step.inPreamble && line.trim()) {
      if (tail.push(line) > STEP_LINES) tail.shift();
      if (line.startsWith('##[error]')) failures.set(step.index, [step.command, ...tail]);
    }
  }
  const lines = failures.size > 0 ? [...failures.values()].slice(0, MAX_STEPS).flat() : [step.command, ...tail];
  return stripInvisible(lines.filter(Boolean).join('\n'));
}
