import { mkdtempDisposable, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MEGABYTE } from '../formats/proposal.ts';
import { Task } from '../formats/task.ts';
import { parseJson } from './json.ts';
import { PROPOSAL_ARTIFACTS } from './proposal.ts';
import { deleteArtifacts, downloadArtifact, listArtifacts, uploadArtifact } from './store.ts';

const NAME = 'strands-parsed-input';
const FILE = 'strands-parsed-input.json';
const LIMITS = { [FILE]: 4 * MEGABYTE };

/** A new Task outdates the Proposal of an earlier attempt too. */
export async function uploadTask(task: Task): Promise<void> {
  await deleteArtifacts([NAME, ...PROPOSAL_ARTIFACTS]);
  await uploadArtifact(NAME, { [FILE]: JSON.stringify(task) }, 1);
}

/** Null if this run has none. Any job of the run can replace it. */
export async function downloadTask(): Promise<Task | null> {
  const artifact = (await listArtifacts()).find(({ name }) => name === NAME);
  if (!artifact) return null;
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-task-'));
  await downloadArtifact(artifact, folder.path, LIMITS);
  return parseJson(await readFile(join(folder.path, FILE), 'utf8'), Task, 'The Task');
}
