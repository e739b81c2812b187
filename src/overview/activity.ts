import { splitMarkers, WRITTEN } from '../formats/markers.ts';
import { type RunRecord, readStatus } from '../formats/status.ts';
import { showsPassingChecks } from '../text/evidence-block.ts';
import type { RepositoryLookup } from './batches.ts';
import type { Unread } from './installation.ts';
import type { Period } from './period.ts';
import { factsOf, type RunFacts } from './run-facts.ts';

export interface StatusComment extends Pick<RunRecord, 'run' | 'agent' | 'created'> {
  at: string;
  facts: RunFacts;
}

/** An issue or a pull request that changed since the period began, with all its status comments. */
export interface ItemActivity {
  number: number;
  statuses: StatusComment[];
  pull?: { state: 'open' | 'merged' | 'closed'; at: string; isMarked: boolean; passing: boolean };
}

interface PostNode {
  author: { __typename: string; login: string } | null;
  body: string;
  createdAt: string;
}

interface CommentsPage {
  nodes: (PostNode | null)[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

interface ItemNode extends Partial<PostNode> {
  number: number;
  updatedAt: string;
  comments: CommentsPage;
  state?: 'OPEN' | 'MERGED' | 'CLOSED';
  closedAt?: string | null;
}

interface ActivityOptions {
  repository: string;
  period: Period;
  /** The logins whose status comments are believed, in lower case. */
  accounts: readonly string[];
  /** Filled as the lookups are read. */
  items: Map<number, ItemActivity>;
  unread: Unread;
}

const KINDS = { issue: 'issues', pullRequest: 'pull requests' };
type ItemField = keyof typeof KINDS;

const POST = 'author { __typename login } body createdAt';
const PAGE = 'pageInfo { hasNextPage endCursor }';
/** With each item. The few longer discussions are read on from there. */
const FIRST_COMMENTS = 20;

/** Search would find these in fewer requests, but it stops at 1,000 results and does not index HTML comments reliably. */
export function activityLookups({ repository, period, accounts, items, unread }: ActivityOptions): RepositoryLookup[] {
  const after = (cursor: string | null) => (cursor ? `, after: ${JSON.stringify(cursor)}` : '');

  function takeComments(kind: ItemField, item: ItemActivity, { nodes, pageInfo }: CommentsPage): RepositoryLookup[] {
    for (const comment of nodes) {
      const status = comment && readStatus(comment.body);
      if (!status) continue;
      const login = loginOf(comment);
      if (accounts.includes(login)) {
        const facts = factsOf(status, splitMarkers(comment.body).text);
        item.statuses.push({
          run: status.run,
          agent: status.agent,
          created: status.created,
          at: comment.createdAt,
          facts,
        });
      } else if (comment.createdAt >= period.since.slice(0, 19)) {
        unread(
          repository,
          `status comments by ${login}`,
          'If your workflow posts as that account, give it with --account.',
        );
      }
    }
    if (!pageInfo.hasNextPage) return [];
    return [
      {
        repository,
        fields: (size) =>
          `item: ${kind}(number: ${item.number}) { comments(first: ${size * 2}${after(pageInfo.endCursor)}) { nodes { ${POST} } ${PAGE} } }`,
        take: (data: { item: { comments: CommentsPage } }) => takeComments(kind, item, data.item.comments),
        fail: (reason) => unread(repository, `comments on #${item.number}`, reason),
      },
    ];
  }

  function page(kind: ItemField, cursor: string | null): RepositoryLookup {
    // Pull requests have no filter by time, so they are read newest first until one is too old.
    const [filter, own] =
      kind === 'issue' ? [`, filterBy: { since: "${period.since}" }`, ''] : ['', `state closedAt ${POST}`];
    return {
      repository,
      fields: (size) =>
        `page: ${kind}s(first: ${size}${after(cursor)}${filter}, orderBy: { field: UPDATED_AT, direction: DESC }) {
          nodes { number updatedAt ${own} comments(first: ${FIRST_COMMENTS}) { nodes { ${POST} } ${PAGE} } } ${PAGE} }`,
      take({
        page: { nodes, pageInfo },
      }: {
        page: { nodes: (ItemNode | null)[]; pageInfo: CommentsPage['pageInfo'] };
      }) {
        const isOld = (node: ItemNode | null) => node !== null && Date.parse(node.updatedAt) < Date.parse(period.since);
        const more = nodes.flatMap((node) => {
          // An item that changes meanwhile pushes another onto the next page again.
          if (!node || isOld(node) || items.has(node.number)) return [];
          const item: ItemActivity = {
            number: node.number,
            statuses: [],
            ...(kind === 'pullRequest' && { pull: pullOf(node, accounts) }),
          };
          items.set(node.number, item);
          return takeComments(kind, item, node.comments);
        });
        return pageInfo.hasNextPage && !nodes.some(isOld) ? [...more, page(kind, pageInfo.endCursor)] : more;
      },
      fail: (reason) => unread(repository, KINDS[kind], reason),
    };
  }

  return [page('issue', null), page('pullRequest', null)];
}

function pullOf(node: ItemNode, accounts: readonly string[]): NonNullable<ItemActivity['pull']> {
  const { state, closedAt, createdAt = '', body = '', author = null } = node;
  // Whichever App delivers, it opens pull requests as a bot.
  const isOwnAccount = author?.__typename === 'Bot' || accounts.includes(loginOf({ author }));
  return {
    state: state === 'MERGED' ? 'merged' : state === 'CLOSED' ? 'closed' : 'open',
    at: closedAt ?? createdAt,
    isMarked: isOwnAccount && WRITTEN.find(body) !== undefined,
    passing: showsPassingChecks(body),
  };
}

/** As REST spells it. GraphQL leaves the `[bot]` off. */
function loginOf({ author }: Pick<PostNode, 'author'>): string {
  return author ? `${author.login}${author.__typename === 'Bot' ? '[bot]' : ''}`.toLowerCase() : 'ghost';
}
