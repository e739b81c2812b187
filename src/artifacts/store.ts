import { copyFile, mkdtempDisposable, readdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Artifact, DefaultArtifactClient, type FindOptions } from '@actions/artifact';
import { Refusal } from '../errors.ts';
import { MEGABYTE, megabytes } from '../formats/proposal.ts';
import { type Limits, unzip } from './unzip.ts';

const client = new DefaultArtifactClient();

/** This run's artifacts, or with `findBy` another run's: the newest of each name. */
export async function listArtifacts(from: FindOptions = {}): Promise<Artifact[]> {
  return (await client.listArtifacts({ latest: true, ...from })).artifacts;
}

/** A name can be uploaded only once, and a re-run may find the last attempt's artifacts. */
export async function deleteArtifacts(names: readonly string[]): Promise<void> {
  for (const { name } of (await client.listArtifacts()).artifacts) {
    if (names.includes(name)) await client.deleteArtifact(name);
  }
}

/** Each file is given as its text, or as the path to copy it from. */
export async function uploadArtifact(
  name: string,
  files: Record<string, string | { path: string }>,
  retentionDays: number,
): Promise<void> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-upload-'));
  for (const [file, content] of Object.entries(files)) {
    const path = join(folder.path, file);
    await (typeof content === 'string' ? writeFile(path, content) : copyFile(content.path, path));
  }
  const paths = Object.keys(files).map((file) => join(folder.path, file));
  await client.uploadArtifact(name, paths, folder.path, { retentionDays });
}

/** Puts the artifact's files in `folder`. The client's own extraction has no limits, so it fetches the archive only. */
export async function downloadArtifact(
  { id, name, size }: Artifact,
  folder: string,
  limits: Limits,
  from: FindOptions = {},
): Promise<void> {
  const room = Object.values(limits).reduce((sum, limit) => sum + limit, MEGABYTE);
  if (size > room) throw new Refusal(`The artifact ${name} is larger than ${megabytes(room)}.`);
  await using download = await mkdtempDisposable(join(tmpdir(), 'strands-download-'));
  await client.downloadArtifact(id, { path: download.path, skipDecompress: true, ...from });
  const [archive = ''] = await readdir(download.path);
  await unzip({ name, archive: join(download.path, archive), folder, limits });
}
