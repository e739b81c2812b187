import { randomBytes } from 'node:crypto';
import { copyFile, mkdtempDisposable, readdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Artifact, ArtifactClient, FindOptions } from '@actions/artifact';
import { Refusal } from '../errors.ts';
import { MEGABYTE, megabytes } from '../formats/proposal.ts';
import { type FileLimits, unzip } from './unzip.ts';

/** Short, since a cancelled job has ten seconds in all. */
const RETRY_DELAYS_MS = [100, 500, 2000];

/** An upload that fails half-way holds its name for the rest of the run, unlisted and so beyond deleting. */
const RETRY_SUFFIX = /-retry-[0-9a-f]{8}$/;

/** This run's artifacts, or with `findBy` another run's: the newest of each name. */
export async function listArtifacts(from: FindOptions = {}): Promise<Artifact[]> {
  const { artifacts } = await retrying((client) => client.listArtifacts(from));
  const named = artifacts.map((artifact) => ({ ...artifact, name: artifact.name.replace(RETRY_SUFFIX, '') }));
  return [...new Map(named.toSorted((a, b) => a.id - b.id).map((artifact) => [artifact.name, artifact])).values()];
}

/** A name can be uploaded only once, and a re-run may find the last attempt's artifacts. Gives the names set free. */
export async function deleteArtifacts(names: readonly string[]): Promise<string[]> {
  const found = new Set<string>();
  // Each try lists them again, so one that has gone meanwhile is no fault.
  await retrying(async (client) => {
    for (const { name } of (await client.listArtifacts()).artifacts) {
      if (!names.includes(name.replace(RETRY_SUFFIX, ''))) continue;
      found.add(name);
      await client.deleteArtifact(name);
    }
  });
  return [...found];
}

/** The client repeats a request after a 5xx, but not after the 403s and cut connections that the service also gives. */
async function retrying<T>(work: (client: ArtifactClient, isRetry: boolean) => Promise<T>): Promise<T> {
  // It reads the proxy's variables as it loads, so it must not load before they are checked.
  const { default: client, GHESNotSupportedError } = await import('@actions/artifact');
  for (let tries = 0; ; tries++) {
    try {
      return await work(client, tries > 0);
    } catch (error) {
      const delay = RETRY_DELAYS_MS[tries];
      if (delay === undefined || error instanceof GHESNotSupportedError) throw error;
      await setTimeout(delay);
    }
  }
}

/** Each file is given as its text, or as the path to copy it from. Gives the name that the artifact got. */
export async function uploadArtifact(
  name: string,
  files: Record<string, string | { path: string }>,
  retentionDays: number,
): Promise<string> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-upload-'));
  for (const [file, content] of Object.entries(files)) {
    const path = join(folder.path, file);
    await (typeof content === 'string' ? writeFile(path, content) : copyFile(content.path, path));
  }
  const paths = Object.keys(files).map((file) => join(folder.path, file));
  return await retrying(async (client, isRetry) => {
    const unused = isRetry ? `${name.replace(RETRY_SUFFIX, '')}-retry-${randomBytes(4).toString('hex')}` : name;
    await client.uploadArtifact(unused, paths, folder.path, { retentionDays });
    return unused;
  });
}

/** Puts the artifact's files in `folder`. The client's own extraction has no limits, so it fetches the archive only. */
export async function downloadArtifact(
  { id, name, size }: Artifact,
  folder: string,
  limits: FileLimits,
  from: FindOptions = {},
): Promise<void> {
  const room = Object.values(limits).reduce((sum, limit) => sum + limit, MEGABYTE);
  if (size > room) throw new Refusal(`The artifact ${name} is larger than ${megabytes(room)}.`);
  await using download = await mkdtempDisposable(join(tmpdir(), 'strands-download-'));
  await retrying((client) => client.downloadArtifact(id, { path: download.path, skipDecompress: true, ...from }));
  const [archive = ''] = await readdir(download.path);
  await unzip({ name, archive: join(download.path, archive), folder, limits });
}
