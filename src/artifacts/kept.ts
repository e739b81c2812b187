import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { MAX_BUNDLE_BYTES, MEGABYTE } from '../formats/proposal.ts';
import { repoParams } from '../github/client.ts';
import type { Job } from '../github/job.ts';
import { BUNDLE_FILE } from './proposal.ts';
import { deleteArtifacts, downloadArtifact, listArtifacts, uploadArtifact } from './store.ts';

/** What finalize keeps for people to come back to: a patch that was not pushed, and a Proposal that is held. */

export const KEPT_DAYS = 30;

const PATCH_ARTIFACTS = { patch: 'strands-patch', withheld: 'strands-withheld' };
const HELD_ARTIFACT = 'strands-held';
const RECORD_FILE = 'held.json';
const HELD_LIMITS = { [RECORD_FILE]: 32 * MEGABYTE, [BUNDLE_FILE]: MAX_BUNDLE_BYTES };

/** Gives the command that fetches the files into the current folder. */
export async function uploadPatches(files: string[], kind: keyof typeof PATCH_ARTIFACTS, job: Job) {
  // A request for approval quotes the name, so a re-run keeps the one that the last attempt got.
  const [wanted = PATCH_ARTIFACTS[kind]] = await deleteArtifacts([PATCH_ARTIFACTS[kind]]);
  const named = Object.fromEntries(files.map((path) => [basename(path), { path }]));
  const name = await uploadArtifact(wanted, named, KEPT_DAYS);
  return { fetch: [`gh run download ${job.runId} --repo ${job.repository} --name ${name}`], folder: '' };
}

export async function uploadHeld(record: string, bundle: string | null): Promise<void> {
  await deleteArtifacts([HELD_ARTIFACT]);
  const files = { [RECORD_FILE]: record, ...(bundle && { [BUNDLE_FILE]: { path: bundle } }) };
  await uploadArtifact(HELD_ARTIFACT, files, KEPT_DAYS);
}

/** From another run, which takes `actions: read`. Null if it is gone. The bundle is left in `folder`. */
export async function downloadHeld(
  { job, token, runId }: { job: Job; token: string; runId: string },
  folder: string,
): Promise<{ record: string; bundle: string | null } | null> {
  const { owner, repo } = repoParams(job.repository);
  const from = { findBy: { token, workflowRunId: Number(runId), repositoryOwner: owner, repositoryName: repo } };
  const artifact = (await listArtifacts(from)).find(({ name }) => name === HELD_ARTIFACT);
  if (!artifact) return null;
  await downloadArtifact(artifact, folder, HELD_LIMITS, from);
  const [record, bundle] = [join(folder, RECORD_FILE), join(folder, BUNDLE_FILE)];
  return {
    record: existsSync(record) ? await readFile(record, 'utf8') : '',
    bundle: existsSync(bundle) ? bundle : null,
  };
}
