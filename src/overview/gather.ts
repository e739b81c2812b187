import { messageOf, statusOf, UserError } from '../errors.ts';
import { ACTIONS_ACCOUNT } from '../github/accounts.ts';
import type { GitHubClient } from '../github/client.ts';
import { builtInAgents } from '../task/agents.ts';
import { activityLookups, type ItemActivity } from './activity.ts';
import { readInBatches } from './batches.ts';
import { type Installation, installationLookup, type Unread, versionOf } from './installation.ts';
import { type Gap, type Overview, overviewOf } from './overview.ts';
import type { Period } from './period.ts';
import { withReceipts } from './receipts.ts';
import { repositoryRuns, type WorkflowRun } from './repository-runs.ts';

interface GatherOptions {
  client: GitHubClient;
  /** An owner, or `owner/name`. */
  subject: string;
  period: Period;
  /** Accounts that post status comments, beside the workflow's own. */
  accounts: readonly string[];
  /** Whether to fetch the Receipt of each run on a repository itself. */
  receipts: boolean;
  onProgress(what: string, done: number, total: number): void;
}

interface OwnerReply {
  repositoryOwner: {
    repositories: {
      nodes: ({ nameWithOwner: string } | null)[];
      pageInfo: { hasNextPage: boolean; endCursor: string };
    };
  } | null;
}

const PER_QUERY = { installations: 20, activity: 10 };
const LISTS_AT_ONCE = 5;
const REPOSITORIES = `query($login: String!, $after: String) { repositoryOwner(login: $login) {
  repositories(first: 100, after: $after, ownerAffiliations: [OWNER], orderBy: { field: NAME, direction: ASC }) {
    nodes { nameWithOwner } pageInfo { hasNextPage endCursor } } } }`;

/** Reads what runs have left on GitHub. What cannot be read is named in the Overview, and costs only itself. */
export async function gatherOverview({
  client,
  subject,
  period,
  accounts,
  receipts,
  onProgress,
}: GatherOptions): Promise<Overview> {
  const gaps: Gap[] = [];
  const unread: Unread = (repository, what, reason) => gaps.push({ repository, what, reason });
  const progress = (what: string) => (done: number, left: number) => onProgress(what, done, done + left);
  const isSingle = subject.includes('/');
  const names = isSingle ? [subject] : await repositoriesOf(client, subject, unread);

  const installations = new Map<string, Installation>();
  const found = (installation: Installation) => installations.set(installation.repository.toLowerCase(), installation);
  const builtIn = await builtInAgents();
  const lookups = names.map((name) => installationLookup(name, builtIn, found, unread));
  await readInBatches(client, lookups, PER_QUERY.installations, progress('Workflows'));
  if (isSingle && installations.size === 0)
    throw new UserError(`${subject} cannot be read: ${gaps[0]?.reason} Check its name, and that GH_TOKEN may read it.`);

  // Where the workflows could not be read there may be runs all the same.
  const doubtful = new Set(gaps.map(({ repository }) => repository));
  const repositories = names.flatMap((repository) => {
    const installation = installations.get(repository.toLowerCase());
    const isInUse = installation && (installation.workflows.length > 0 || installation.isOriginal);
    if (!isSingle && !isInUse && !doubtful.has(repository)) return [];
    const version = installation ? versionOf(installation, installations) : 'unknown';
    return [
      { repository, installation, version, items: new Map<number, ItemActivity>(), workflowRuns: [] as WorkflowRun[] },
    ];
  });

  const believed = [ACTIONS_ACCOUNT, ...accounts].map((login) => login.toLowerCase());
  const activity = repositories.flatMap(({ repository, items }) =>
    activityLookups({ repository, period, accounts: believed, items, unread }),
  );
  await readInBatches(client, activity, PER_QUERY.activity, progress('Pages of issues and pull requests'));

  const waiting = repositories.values();
  let listed = 0;
  const list = async () => {
    for (const each of waiting) {
      const { repository, installation, items } = each;
      const commented = new Set([...items.values()].flatMap(({ statuses }) => statuses.map(({ run }) => run)));
      const all = installation ? await repositoryRuns(client, installation, period, unread) : [];
      const runs = all.filter(({ run }) => !commented.has(run));
      each.workflowRuns = receipts ? await withReceipts(runs, { client, repository, period, unread }) : runs;
      onProgress('Scheduled runs', ++listed, repositories.length);
    }
  };
  await Promise.all(Array.from({ length: LISTS_AT_ONCE }, list));
  return overviewOf({ subject, period, seen: names.length, repositories, gaps });
}

async function repositoriesOf(client: GitHubClient, login: string, unread: Unread): Promise<string[]> {
  const names: string[] = [];
  for (let after: string | null = null; ; ) {
    const reply: OwnerReply = await client.graphql<OwnerReply>(REPOSITORIES, { login, after }).catch((error) => {
      // A repository that the token may not see comes as a null, beside the others.
      if (error.data?.repositoryOwner) {
        unread(login, 'some repositories', error.errors[0].message);
        return error.data;
      }
      const fix = statusOf(error) === 401 ? ' Check GH_TOKEN.' : '';
      throw new UserError(`The repositories of ${login} cannot be listed: ${messageOf(error)}${fix}`);
    });
    if (!reply.repositoryOwner) throw new UserError(`GitHub has no organisation or user ${login}.`);
    const { nodes, pageInfo } = reply.repositoryOwner.repositories;
    names.push(...nodes.flatMap((node) => node?.nameWithOwner ?? []));
    if (!pageInfo.hasNextPage) return names;
    after = pageInfo.endCursor;
  }
}
