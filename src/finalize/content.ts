import { Refusal } from '../errors.ts';
import { type Change, type Commit, NO_FILE } from '../git/commits.ts';
import type { Git } from '../git/git.ts';
import { eachObject, objectSizes } from '../git/objects.ts';
import { blobsFromBefore, pathsAddingSecrets } from '../git/secret-scan.ts';
import type { Audience } from '../text/audience.ts';
import { sanitisePlain } from '../text/outbound.ts';
import type { Secrets } from '../text/secrets.ts';
import type { FreshRepository } from './repository.ts';

const SUBMODULE = '160000';
const MAX_POINTER_BYTES = 1024;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\n(?:.*\n)*oid sha256:/;

type Version = Pick<Change, 'mode' | 'blob'>;

function fetchVersions(repository: FreshRepository, versions: readonly Version[]): Promise<void> {
  const blobs = versions.filter(({ mode }) => mode !== NO_FILE && mode !== SUBMODULE).map(({ blob }) => blob);
  return repository.fetchObjects('blob', blobs);
}

/** What the changes replaced, moved or deleted. An ordinary push needs none of it. */
export function fetchOldContent(repository: FreshRepository, changes: readonly Change[]): Promise<void> {
  const versions = changes.flatMap(({ before }) => before);
  return fetchVersions(repository, versions);
}

/** The changes that bring in content, rather than move or delete it. */
function additions(changes: readonly Change[]): Change[] {
  const existing = blobsFromBefore(changes);
  return changes.filter(({ mode, blob }) => mode !== NO_FILE && !existing.has(blob));
}

/** Commits with a secret are neither pushed nor kept. */
export async function refuseSecrets(
  repository: FreshRepository,
  commits: readonly Commit[],
  changes: readonly Change[],
  secrets: Secrets,
): Promise<void> {
  const { git } = repository;
  // A bundle can name a blob that it does not hold. The server may have it, and then the push would publish it.
  await fetchVersions(repository, additions(changes));
  let places = await pathsAddingSecrets(git, changes, secrets);
  if (places.length > 0) {
    await fetchOldContent(repository, changes);
    places = await pathsAddingSecrets(git, changes, secrets);
  }
  const ids = commits.map(({ id }) => id);
  await eachObject(git, ids, (id, text) => {
    if (secrets.foundIn(text.toString())) places.push(`the message of commit ${id}`);
  });
  if (places.length > 0) throw new Refusal(`A secret or a token is in ${places.slice(0, 10).join(', ')}.`);
}

/** A reason for each commit whose message would page an outsider or, once merged, close another issue. */
export async function unsafeMessages(git: Git, commits: readonly Commit[], audience: Audience): Promise<string[]> {
  const reasons: string[] = [];
  const ids = commits.map(({ id }) => id);
  await eachObject(git, ids, (id, content) => {
    const message = content.subarray(content.indexOf('\n\n') + 2).toString();
    if (sanitisePlain(message, audience) === message) return;
    reasons.push(`The message of commit ${id} mentions somebody outside this conversation, or closes another issue.`);
  });
  return reasons;
}

/** A reason for each change that only points at content, which a bundle cannot carry. */
export async function incompleteChanges(git: Git, changes: readonly Change[]): Promise<string[]> {
  const added = additions(changes);
  const blobs = added.map(({ blob }) => blob);
  const small = [...(await objectSizes(git, blobs))].filter(([, size]) => size < MAX_POINTER_BYTES).map(([id]) => id);
  const pointers = new Set<string>();
  await eachObject(git, small, (id, content) => {
    if (LFS_POINTER.test(content.toString())) pointers.add(id);
  });
  return added.flatMap(({ path, mode, blob }) => {
    if (mode === SUBMODULE) return `${path} is a submodule, and the commit that it now names cannot be pushed with it.`;
    return pointers.has(blob) ? `${path} is a Git LFS file, and its new content cannot be pushed with it.` : [];
  });
}
