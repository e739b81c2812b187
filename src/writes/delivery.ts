import { createHash } from 'node:crypto';
import type { Environment } from '../environment.ts';
import { OWNED, WRITTEN, withMarkers } from '../formats/markers.ts';
import type { AgentTask } from '../formats/task.ts';
import type { Remote } from '../git/git.ts';
import { ownAccounts } from '../github/accounts.ts';
import { type GitHubClient, repoParams } from '../github/client.ts';
import { ownLabel } from '../github/own-items.ts';
import type { Audience } from '../text/audience.ts';
import type { ItemRef } from './fields.ts';

/** A comment, a review, an issue or a pull request, as GitHub returns it. */
export interface Post {
  body?: string | null;
  user?: { login: string } | null;
  html_url: string;
  number?: number;
}

/** One of GitHub's lists. */
export interface Listing<Entry = Post> {
  name: string;
  read(): Promise<Entry[]>;
}

/** What all the writes of one replay share. */
export interface Replay {
  task: AgentTask;
  client: GitHubClient;
  /** For a write that git makes. */
  pushTo: { remote: Remote; host: Environment };
  audience: Audience;
  /** The run's id and the Proposal's digest. */
  key: string;
  untrusted: boolean;
  /** The lists that have been read, by name. */
  listings: Map<string, unknown[]>;
}

export function writeKey(replayKey: string, id: string): string {
  return createHash('sha256').update(`${replayKey}\n${id}`).digest('hex').slice(0, 32);
}

/** The means for one write to reach GitHub exactly once. */
export class Delivery {
  readonly task: AgentTask;
  readonly client: GitHubClient;
  readonly pushTo: Replay['pushTo'];
  readonly audience: Audience;
  readonly repo: { owner: string; repo: string };
  /** The content of this write's marker. */
  readonly written: { key: string; untrusted: boolean };
  /** Whether the policy lets this write go now with these other arguments. */
  readonly allows: (changes: Record<string, unknown>) => boolean;
  readonly #listings: Replay['listings'];

  constructor(
    { task, client, pushTo, audience, key, untrusted, listings }: Replay,
    id: string,
    allows: Delivery['allows'],
  ) {
    this.allows = allows;
    this.task = task;
    this.client = client;
    this.pushTo = pushTo;
    this.audience = audience;
    this.repo = repoParams(task.repository);
    this.written = { key: writeKey(key, id), untrusted };
    this.#listings = listings;
  }

  /** A write is applied only after those that it needs, so every placeholder has its number by now. */
  number(item: ItemRef): number {
    if (typeof item === 'string') throw new Error(`${item} has no number.`);
    return item;
  }

  /** The body with this write's marker. */
  signed(body: string): string {
    const { target, agent } = this.task;
    const owned = target.kind === 'repository' ? [OWNED.write({ agent: agent.name })] : [];
    return withMarkers(body, ...owned, WRITTEN.write(this.written));
  }

  /** For an item that this write opens: the label by which later runs on the repository find it. */
  get ownLabels(): { labels: string[] } | null {
    return this.task.target.kind === 'repository' ? { labels: [ownLabel(this.task.agent.name)] } : null;
  }

  /** This write's post among these. Anybody can copy a key, so it counts only in what our own account wrote. */
  async ownPost<Found extends Post>(posts: readonly Found[]): Promise<Found | undefined> {
    const keyed = posts.filter(({ body }) => WRITTEN.find(body)?.key === this.written.key);
    if (keyed.length === 0) return undefined;
    const isOurs = await ownAccounts(this.client);
    return keyed.find(({ user }) => isOurs(user?.login));
  }

  /** The list as it was when this replay first read it, however many writes go into it. */
  async readOnce<Entry>({ name, read }: Listing<Entry>): Promise<Entry[]> {
    const entries = (this.#listings.get(name) as Entry[] | undefined) ?? (await read());
    this.#listings.set(name, entries);
    return entries;
  }

  /** What an earlier attempt at this write left in the list. */
  async earlierPost(listing: Listing): Promise<Post | undefined> {
    return this.ownPost(await this.readOnce(listing));
  }

  async postOnce(listing: Listing, body: string, send: (body: string) => Promise<{ data: Post }>): Promise<Post> {
    return (
      (await this.earlierPost(listing)) ??
      this.client.createOnce({
        find: async () => this.ownPost(await listing.read()),
        create: async () => (await send(this.signed(body))).data,
      })
    );
  }

  comments(issue_number: number): Listing {
    const { client, repo } = this;
    return {
      name: `comments ${issue_number}`,
      read: () => client.paginate(client.rest.issues.listComments, { ...repo, issue_number, ...this.#recent() }),
    };
  }

  reviewComments(pull_number: number): Listing {
    const { client, repo } = this;
    return {
      name: `review comments ${pull_number}`,
      read: () => client.paginate(client.rest.pulls.listReviewComments, { ...repo, pull_number, ...this.#recent() }),
    };
  }

  /** No write of this run is older than its command. */
  #recent(): { per_page: number; since?: string } {
    return { per_page: 100, ...(this.task.commanded_at && { since: this.task.commanded_at }) };
  }

  /** Comments in the conversation of an issue or pull request, and gives the comment's address. */
  async comment(issue_number: number, text: string): Promise<string> {
    const post = await this.postOnce(this.comments(issue_number), text, (body) =>
      this.client.rest.issues.createComment({ ...this.repo, issue_number, body }),
    );
    return post.html_url;
  }
}
