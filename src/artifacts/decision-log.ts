import type { Job } from '../github/job.ts';
import { deleteArtifacts, uploadArtifact } from './store.ts';

const RETENTION_DAYS = 30;

/** Each job and each attempt keeps a log of its own. */
export async function uploadDecisionLog(file: string, job: Job, stage: 'run' | 'finalize' = 'run'): Promise<void> {
  const name = `strands-decisions-${stage}-${job.runAttempt}`;
  // The agent's job could have taken finalize's name first.
  if (stage === 'finalize') await deleteArtifacts([name]);
  await uploadArtifact(name, { 'records.jsonl': { path: file } }, RETENTION_DAYS);
}
