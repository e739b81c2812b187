import type { Ending } from '../formats/proposal.ts';
import { type Change, NO_FILE, newCommits, ownChanges } from '../git/commits.ts';
import type { Git } from '../git/git.ts';
import { pathsAddingSecrets } from '../git/secret-scan.ts';
import type { Audience } from '../text/audience.ts';
import { sanitisePlain } from '../text/outbound.ts';
import type { History } from './history.ts';

export interface Standards {
  /** The co-author trailer that each commit must carry. */
  trailer: string | null;
  audience: Audience;
  isHidden(path: string): boolean;
}

export async function needsCleaning({ git, known }: History, tip: string, standards: Standards): Promise<boolean> {
  const ids = (await newCommits(git, tip, known)).map(({ id }) => id);
  const texts = await git.list(['log', '-z', '--format=%an %ae %cn %ce%n%B', tip, '--not', ...known, '--']);
  if (texts.some((text) => !isPresentable(text, standards))) return true;
  return (await barredChanges(git, ids, standards)).length > 0;
}

/**
 * Makes the new commits again, each with its trailer and a sanitised message. A change that brings in a secret or a
 * hidden file is dropped, so the rest of the work still arrives. Commits that were fine, on fine parents, keep their ids.
 */
export async function cleanCommits(
  { git, known }: History,
  tip: string,
  standards: Standards,
): Promise<{ tip: string; withheld: Ending['withheld'] }> {
  const cleaned = new Map<string, string>();
  let barred: Change[] = [];
  for (const { id, parents } of await newCommits(git, tip, known)) {
    const newParents = parents.map((parent) => cleaned.get(parent) ?? parent);
    const remake = await remaker(git, id, newParents, standards);
    const whole = await remake(await git.run(['rev-parse', `${id}^{tree}`]));
    // Judged against clean parents, a dropped change is found again in each later commit that still holds it.
    barred = await barredChanges(git, [whole], standards);
    cleaned.set(id, barred.length === 0 ? whole : await remake(await treeWithout(git, whole, barred)));
  }
  const withheld = barred.map(({ path }) => ({
    path,
    reason: standards.isHidden(path) ? 'The policy hides it from the agent.' : 'The change holds a secret or a token.',
  }));
  return { tip: cleaned.get(tip) ?? tip, withheld };
}

function isPresentable(text: string, { trailer, audience }: Standards): boolean {
  return text.includes(trailer ?? '') && sanitisePlain(text, audience) === text;
}

async function barredChanges(git: Git, commits: string[], { audience, isHidden }: Standards): Promise<Change[]> {
  const changes = (await ownChanges(git, commits)).filter(({ mode }) => mode !== NO_FILE);
  const leaking = new Set(await pathsAddingSecrets(git, changes, audience.secrets));
  return changes.filter(({ path }) => leaking.has(path) || isHidden(path));
}

/** Gives a function that stores this commit again, with the given tree. */
async function remaker(git: Git, id: string, parents: string[], { trailer, audience }: Standards) {
  const text = audience.secrets.redact((await git.bytes(['cat-file', 'commit', id])).toString());
  const headerEnd = text.indexOf('\n\n');
  const people = text.slice(0, headerEnd).match(/^(author|committer) .*/gm) ?? [];
  const written = sanitisePlain(text.slice(headerEnd + 2), audience);
  const addTrailer = ['interpret-trailers', '--no-divider', '--trailer', trailer ?? ''];
  const message = written.includes(trailer ?? '') ? written : `${await git.run(addTrailer, { input: written })}\n`;
  return (tree: string) => {
    const input = [`tree ${tree}`, ...parents.map((parent) => `parent ${parent}`), ...people, '', message].join('\n');
    return git.run(['hash-object', '-t', 'commit', '-w', '--stdin'], { input });
  };
}

/** The commit's tree, with these paths as its first parent has them. */
async function treeWithout(git: Git, commit: string, changes: Change[]): Promise<string> {
  const entries = changes.map(({ path, before: [first] }) => `${first?.mode} ${first?.blob}\t${path}\0`);
  await git.run(['read-tree', commit]);
  await git.run(['update-index', '-z', '--index-info'], { input: entries.join('') });
  return git.run(['write-tree']);
}
