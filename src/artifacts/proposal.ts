import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { Refusal } from '../errors.ts';
import { Ending, MAX_BUNDLE_BYTES, MAX_KEPT_BYTES, MEGABYTE, type Proposal, Write } from '../formats/proposal.ts';
import type { Job } from '../github/job.ts';
import { parseJson } from './json.ts';
import { deleteArtifacts, downloadArtifact, listArtifacts, uploadArtifact } from './store.ts';

const STATE = 'repository-state';
const WRITES = 'write-operations';
export const PROPOSAL_ARTIFACTS = [STATE, WRITES];

const ENDING_FILE = 'ending.json';
export const BUNDLE_FILE = 'commits.bundle';
const PATCHES_FILE = 'withheld.patches';
const WRITES_FILE = 'write_operations.jsonl';

const MAX_WRITES = 500;
const MAX_VALUES_IN_A_WRITE = 2000;
const MAX_LINE_LENGTH = MEGABYTE;
const STATE_LIMITS = { [ENDING_FILE]: MEGABYTE, [BUNDLE_FILE]: MAX_BUNDLE_BYTES, [PATCHES_FILE]: MAX_KEPT_BYTES };
const WRITES_LIMITS = { [WRITES_FILE]: 18 * MEGABYTE };

const StoredEnding = Ending.extend({ run_attempt: z.number().int(), write_count: z.number().int() });

export interface ReceivedProposal extends Proposal {
  /** The attempt of the run that made it. */
  attempt: number;
  /** The parts that could not be read, and why. */
  unreadable: string[];
}

/** The runner starts with this, so that if it then dies, no earlier attempt's Proposal stands in for its own. */
export async function discardProposal(): Promise<void> {
  await deleteArtifacts(PROPOSAL_ARTIFACTS);
}

/** The ending goes last: without it, finalize sees no Proposal rather than half of one. */
export async function uploadProposal({ ending, writes, bundle, patches }: Proposal, job: Job): Promise<void> {
  const lines = writes.map((write) => `${JSON.stringify(write)}\n`);
  // If the writes cannot leave, the commits still do, and finalize says how many writes are missing.
  if (lines.length > 0) await uploadArtifact(WRITES, { [WRITES_FILE]: lines.join('') }, 1).catch(() => {});
  const stored = JSON.stringify({ ...ending, run_attempt: job.runAttempt, write_count: writes.length });
  const work = {
    ...(bundle && { [BUNDLE_FILE]: { path: bundle } }),
    ...(patches && { [PATCHES_FILE]: { path: patches } }),
  };
  await uploadArtifact(STATE, { [ENDING_FILE]: stored, ...work }, 1);
}

/** Null if the runner uploaded none. The bundle is left in `folder`. */
export async function downloadProposal(folder: string): Promise<ReceivedProposal | null> {
  const artifacts = await listArtifacts();
  const [state, queue] = PROPOSAL_ARTIFACTS.map((name) => artifacts.find((artifact) => artifact.name === name));
  if (!state) return null;
  await downloadArtifact(state, folder, STATE_LIMITS);
  if (queue) await downloadArtifact(queue, folder, WRITES_LIMITS);

  const read = async (file: string) => (existsSync(join(folder, file)) ? readFile(join(folder, file), 'utf8') : '');
  const { run_attempt, write_count, ...ending } = parseJson(await read(ENDING_FILE), StoredEnding, ENDING_FILE);
  const { writes, unreadable } = parseWrites(await read(WRITES_FILE));
  const missing = write_count - writes.length - unreadable.length;
  if (missing > 0) unreadable.push(`${missing} of the ${write_count} queued writes are missing from ${WRITES}.`);
  const found = (file: string) => (existsSync(join(folder, file)) ? join(folder, file) : null);
  return { ending, writes, bundle: found(BUNDLE_FILE), patches: found(PATCHES_FILE), attempt: run_attempt, unreadable };
}

/** A bad line costs only itself, and the writes that need it. */
export function parseWrites(text: string): { writes: Write[]; unreadable: string[] } {
  const lines = text.trimEnd().split('\n', MAX_WRITES + 1);
  if (lines.length > MAX_WRITES) throw new Refusal(`${WRITES_FILE} has more than ${MAX_WRITES} writes.`);
  const writes = new Map<string, Write>();
  const unreadable: string[] = [];
  for (const [index, line] of lines.entries()) {
    if (!line.trim()) continue;
    const what = `Line ${index + 1} of ${WRITES_FILE}`;
    try {
      if (line.length > MAX_LINE_LENGTH) throw new Refusal(`${what} is longer than ${MAX_LINE_LENGTH} characters.`);
      const write = parseJson(line, Write, what, MAX_VALUES_IN_A_WRITE);
      if (writes.has(write.id)) throw new Refusal(`${what} repeats the id of an earlier write.`);
      writes.set(write.id, write);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      unreadable.push(error.message);
    }
  }
  return { writes: [...writes.values()], unreadable };
}
