import { Refusal } from '../errors.ts';
import { type Change, type Commit, NO_FILE } from '../git/commits.ts';
import { eachObject, objectSizes } from '../git/objects.ts';
import { blobsFromBefore, pathsAddingSecrets } from '../git/secret-scan.ts';
import type { Secrets } from '../text/secrets.ts';
import type { FreshRepository } from './repository.ts';

const SUBMODULE = '160000';
const MAX_POINTER_BYTES = 1024;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\n(?:.*\n)*oid sha256:/;

/** Fetches what these changes wrote, and what it replaced. */
export function fetchBlobs(repository: FreshRepository, changes: readonly Change[]): Promise<void> {
  const versions = changes.flatMap((change) => [change, ...change.before]);
  const blobs = versions.filter(({ mode }) => mode !== NO_FILE && mode !== SUBMODULE).map(({ blob }) => blob);
  return repository.fetchObjects('blob', blobs);
}

/** Commits with a secret are neither pushed nor kept. */
export async function refuseSecrets(
  { git }: FreshRepository,
  commits: readonly Commit[],
  changes: readonly Change[],
  secrets: Secrets,
): Promise<void> {
  const places = await pathsAddingSecrets(git, changes, secrets);
  await eachObject(
    git,
    commits.map(({ id }) => id),
    (id, text) => {
      if (secrets.foundIn(text.toString())) places.push(`the message of commit ${id}`);
    },
  );
  if (places.length > 0)
    throw new Refusal(`A secret or a token is in ${secrets.redact(places.slice(0, 10).join(', '))}.`);
}

/** A reason for each change that only points at content, which a bundle cannot carry. Moving one is no such change. */
export async function incompleteChanges({ git }: FreshRepository, changes: readonly Change[]): Promise<string[]> {
  const existing = blobsFromBefore(changes);
  const added = changes.filter(({ mode, blob }) => mode !== NO_FILE && !existing.has(blob));
  const sizes = await objectSizes(
    git,
    added.map(({ blob }) => blob),
  );
  const small = [...sizes].filter(([, size]) => size < MAX_POINTER_BYTES).map(([id]) => id);
  const pointers = new Set<string>();
  await eachObject(git, small, (id, content) => {
    if (LFS_POINTER.test(content.toString())) pointers.add(id);
  });
  return added.flatMap(({ path, mode, blob }) => {
    if (mode === SUBMODULE) return `${path} is a submodule, and the commit that it now names cannot be pushed with it.`;
    return pointers.has(blob) ? `${path} is a Git LFS file, and its new content cannot be pushed with it.` : [];
  });
}
