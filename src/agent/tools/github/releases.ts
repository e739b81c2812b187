import * as z from 'zod';
import { passage } from '../../../discussion/passages.ts';
import { isAncestor, mainLine, type Outline, outlinesOf } from '../../../git/commits.ts';
import type { Git } from '../../../git/git.ts';
import { commitsTouching } from '../../../git/raw-diff.ts';
import { isBranchName, newestTags, previousTag, resolveCommit, trackingRef } from '../../../git/refs.ts';
import { stripInvisible } from '../../../text/invisible.ts';
import { defineTool, type Tool } from '../../tool.ts';
import { listing } from './listing.ts';
import { fetchMissing, readerFor, repo, type Sources } from './sources.ts';

/** A hundred commits cost one request, of the thousand an hour that the job's token has. */
const MAX_COMMITS = 10_000;
const RECENT_TAGS = 10;

const ref = z.string().trim().max(255).nullish();

export function releaseTools(sources: Sources): Tool[] {
  const { github, git, task } = sources;
  return [
    defineTool({
      name: 'list_merged_pull_requests',
      description: 'Lists the pull requests merged between two refs, and the commits that came without one.',
      schema: z.object({
        from: ref.describe('The older tag, branch or commit. Default: the last tag before `to`'),
        to: ref.describe('The newer one. Default: the default branch'),
        path: z.string().nullish().describe('Only changes under this folder'),
        tag_prefix: z.string().nullish().describe('Only tags that start with this count for the default `from`'),
      }),
      async run(input) {
        const to = input.to || task.default_branch;
        const newer = await resolve(sources, to);
        const from = input.from || (await previousTag(git, newer, input.tag_prefix ?? ''));
        const older = from ? await resolve(sources, from) : null;
        if (older && older !== newer && (await isAncestor(git, newer, older))) {
          throw new Error(`${from} is newer than ${to}. Swap them.`);
        }
        const commits = await landings(git, newer, older ? [older] : [], input.path ?? '');
        const pulls = await github.mergedBy(commits.map(({ id }) => id));
        const merged = new Map(commits.flatMap(({ id }) => pulls.get(id) ?? []).map((pull) => [pull.number, pull]));
        const direct = commits.filter(({ id }) => !pulls.has(id)).map(({ id, title }) => `${id.slice(0, 9)} ${title}`);
        const rows = [...merged.values()].map((pull) => ({ ...pull, text: `#${pull.number} ${pull.title}` }));
        return [
          `From ${from ?? 'the first commit (no earlier tag)'} to ${to} (${newer.slice(0, 12)}): ` +
            `pull requests ${merged.size}, commits without one ${direct.length}.`,
          ...listing('pull requests', rows),
          ...(direct.length > 0 ? [stripInvisible(`Commits without a pull request:\n${direct.join('\n')}`)] : []),
        ];
      },
    }),
    defineTool({
      name: 'get_releases',
      description: "Lists the published releases, newest first, or reads one release's notes.",
      schema: z.object({ tag: z.string().nullish().describe('The release to read'), repo }),
      async run(input) {
        const releases = await readerFor(sources, input.repo).releases();
        if (!input.tag) {
          const rows = releases.map(({ tag, name, prerelease, createdAt, author, body }) => ({
            text: [tag, createdAt.slice(0, 10), name !== tag && name, prerelease && '(pre-release)']
              .filter(Boolean)
              .join(' '),
            author,
            body,
          }));
          return [`Releases: ${releases.length}. Drafts cannot be read.`, ...listing('releases', rows)];
        }
        const release = releases.find(({ tag }) => tag === input.tag);
        if (!release) throw new Error(`No published release has the tag ${input.tag}. Leave out the tag to list them.`);
        return [passage('a release', { ...release, body: `${release.name || release.tag}\n\n${release.body}` })];
      },
    }),
  ];
}

async function resolve(sources: Sources, name: string): Promise<string> {
  const { git, github, task } = sources;
  const branch = name.replace(/^origin\//, '');
  const spellings = [`refs/tags/${name}`, trackingRef(branch), name.replace(/^HEAD\b/, task.start_commit)];
  for (const spelling of spellings) {
    const commit = await resolveCommit(git, spelling);
    if (commit) return commit;
  }
  const head = (await isBranchName(git, branch)) ? await github.branchHead(branch) : null;
  if (head) return fetchMissing(sources, [head]).then(() => head);
  const tags = (await newestTags(git, RECENT_TAGS)).join(', ');
  throw new Error(
    `There is no tag, branch or commit "${name}". ${tags ? `The newest tags: ${tags}.` : 'There are no tags.'}`,
  );
}

/**
 * The commits by which changes landed, oldest first: the main line, and the merges and squashes that reached it by
 * way of another branch. A pull request's own commits would only name it again.
 */
async function landings(git: Git, newer: string, known: readonly string[], path: string): Promise<Outline[]> {
  const onMainLine = new Set(await mainLine(git, newer, known));
  let commits = (await outlinesOf(git, newer, known)).filter(
    ({ id, title }) => onMainLine.has(id) || /^Merge pull request #\d+|\(#\d+\)$/.test(title),
  );
  if (path) {
    const touching = new Set(await commitsTouching(git, commits, path));
    commits = commits.filter(({ id }) => touching.has(id));
  }
  if (commits.length <= MAX_COMMITS) return commits;
  throw new Error(
    `That range has ${commits.length} commits, and at most ${MAX_COMMITS} can be listed. Give a later "from".`,
  );
}
