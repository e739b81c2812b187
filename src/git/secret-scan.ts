import type { Secrets } from '../text/secrets.ts';
import type { Change } from './commits.ts';
import type { Git } from './git.ts';
import { eachObject } from './objects.ts';

/**
 * The paths whose name or content brings in a secret. What the changed files held before does not count, so a test
 * fixture with a made-up token can still be edited or moved.
 */
export async function pathsAddingSecrets(git: Git, changes: readonly Change[], secrets: Secrets): Promise<string[]> {
  const scan = async (blobs: string[]) => {
    const found = new Map<string, string[]>();
    await eachObject(git, blobs, (id, content) => {
      const text = content.toString();
      if (secrets.foundIn(text))
        found.set(
          id,
          text.split('\n').filter((line) => secrets.foundIn(line)),
        );
    });
    return found;
  };
  const written = new Set(changes.map(({ blob }) => blob));
  const added = await scan([...written]);
  const replaced = changes.flatMap(({ before }) => before.map(({ blob }) => blob)).filter((id) => !written.has(id));
  const known = new Set(added.size > 0 ? [...(await scan(replaced)).values()].flat() : []);
  const adds = ({ blob, path }: Change) =>
    secrets.foundIn(path) || added.get(blob)?.some((secret) => !known.has(secret));
  return [...new Set(changes.filter(adds).map(({ path }) => path))];
}
