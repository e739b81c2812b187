import type { Secrets } from '../text/secrets.ts';
import { type Change, NO_FILE } from './commits.ts';
import type { Git } from './git.ts';
import { eachObject } from './objects.ts';

/** The blobs that these changes, oldest first, replaced or moved but did not make. */
export function blobsFromBefore(changes: readonly Change[]): Set<string> {
  const made = new Set<string>();
  const existing = new Set<string>();
  for (const ofCommit of Map.groupBy(changes, ({ commit }) => commit).values()) {
    for (const { blob } of ofCommit.flatMap(({ before }) => before)) if (!made.has(blob)) existing.add(blob);
    for (const { blob } of ofCommit) made.add(blob);
  }
  return existing;
}

/**
 * The paths whose name or content brings in a secret. What the changed files held before does not count, so a test
 * fixture with a made-up token can still be edited or moved.
 */
export async function pathsAddingSecrets(git: Git, changes: readonly Change[], secrets: Secrets): Promise<string[]> {
  const holding = new Set<string>();
  await eachObject(
    git,
    changes.map(({ blob }) => blob),
    (id, content) => {
      if (secrets.foundIn(content.toString())) holding.add(id);
    },
  );
  if (holding.size > 0) {
    const known = new Set<string>();
    await eachObject(git, blobsFromBefore(changes), (_id, content) => {
      for (const secret of secrets.find(content.toString())) known.add(secret);
    });
    await eachObject(git, holding, (id, content) => {
      if (secrets.find(content.toString()).every((secret) => known.has(secret))) holding.delete(id);
    });
  }
  const isNew = ({ before }: Change) => before.every(({ mode }) => mode === NO_FILE);
  const leaking = changes.filter(
    (change) => holding.has(change.blob) || (isNew(change) && secrets.foundIn(change.path)),
  );
  return [...new Set(leaking.map(({ path }) => path))];
}
