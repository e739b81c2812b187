import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { statusOf } from '../../../errors.ts';
import { excerpt } from '../../../evidence/excerpt.ts';
import type { Passage } from '../../../formats/task.ts';
import type { CiCheck } from '../../../github/reader.ts';
import { sanitiseInbound } from '../../../text/inbound.ts';
import { stripInvisible } from '../../../text/invisible.ts';
import { truncate } from '../../../text/quote.ts';
import { defineTool, type Tool } from '../../tool.ts';
import { ItemNumber, pullRequest, type Sources } from './sources.ts';

const NOT_FAILED = ['success', 'neutral', 'skipped', 'pending'];
/** A matrix often fails in the same way in every job. */
const MAX_LOGS = 5;
const MAX_STEPS = 3;
/** In characters. */
const MAX_EXCERPT = 8_000;
const MAX_STEP_SIZE = 2_000_000;
const MAX_LINE = 2_000;
const MAX_SUMMARY = 2_000;

export function failedChecksTool(sources: Sources): Tool {
  const { github, task } = sources;
  return defineTool({
    name: 'get_failed_checks',
    description: "Lists a commit's failed CI checks, with what went wrong in each failing step's log.",
    schema: z.object({
      pr_number: ItemNumber.nullish().describe('Default: the commit that this run started from'),
      name: z.string().nullish().describe('Only checks whose name holds this'),
      whole_log: z.boolean().nullish(),
    }),
    async run({ pr_number, name, whole_log }) {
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
      const show = ({ command, output }: LogStep) => {
        const isCut = !whole_log && output.length > MAX_EXCERPT;
        if (isCut) notes.add('[…] marks lines left out. To page or search all, call again with name and whole_log.');
        return [command, isCut ? excerpt(output, MAX_EXCERPT) : output].filter(Boolean).join('\n');
      };
      const passages = await Promise.all(
        failed.map(async (check) => {
          const jobId = withLog.slice(0, MAX_LOGS).includes(check) ? check.jobId : null;
          const steps = jobId === null ? [] : await withScope('actions', failingSteps(github.jobLog(jobId)), notes);
          return describe(check, steps?.map(show).join('\n') ?? '');
        }),
      );
      const pending = checks.filter(({ conclusion }) => conclusion === 'pending').length;
      const counts = `Checks on ${commit.slice(0, 12)}: ${checks.length}, of which failed ${failed.length}, still running ${pending}.`;
      return [[counts, ...notes].join('\n'), ...passages];
    },
  });
}

/** Any workflow or app can attach a check to a commit, and a log holds whatever its job printed: a comment, say. */
function describe({ name, conclusion, summary }: CiCheck, log: string): Passage {
  const parts = [
    stripInvisible(`${name}: ${conclusion}`),
    truncate(sanitiseInbound(summary), MAX_SUMMARY),
    stripInvisible(log),
  ];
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
async function failingSteps(log: AsyncIterable<string>): Promise<LogStep[]> {
  const failed = new Set<LogStep>();
  let step = new LogStep('');
  let inPreamble = false;
  for await (const raw of log) {
    const line = truncate(stripVTControlCharacters(raw).replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/, ''), MAX_LINE);
    if (line.startsWith('##[group]Run ')) {
      step = new LogStep(`$ ${line.slice('##[group]Run '.length)}`);
      inPreamble = true;
    } else if (line.startsWith('##[endgroup]')) {
      inPreamble = false;
    } else if (!inPreamble && line.trim()) {
      step.add(line);
      if (failed.size < MAX_STEPS && line.startsWith('##[error]')) failed.add(step);
    }
  }
  return failed.size > 0 ? [...failed] : [step];
}

/** A step's output, in bounded memory: past the limit, lines leave from the middle. */
class LogStep {
  readonly command: string;
  readonly #lines: string[] = [];
  #size = 0;
  #afterError: number | null = null;

  constructor(command: string) {
    this.command = command;
  }

  add(line: string): void {
    this.#lines.push(line);
    this.#size += line.length;
    if (line.startsWith('##[error]')) this.#afterError = 0;
    else if (this.#afterError !== null) this.#afterError++;
    if (this.#size <= MAX_STEP_SIZE) return;
    const third = Math.floor(this.#lines.length / 3);
    this.#size -= this.#lines.splice(third, third, '[The middle of this log is too long to keep.]').join('').length;
    if (this.#afterError !== null && this.#afterError >= third) this.#afterError = null;
  }

  get output(): string {
    return this.#lines.slice(0, this.#lines.length - (this.#afterError ?? 0)).join('\n');
  }
}
