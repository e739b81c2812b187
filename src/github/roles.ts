import { statusOf } from '../errors.ts';
import { Person } from '../formats/task.ts';
import { isBot } from './bots.ts';
import { type GitHubClient, repoParams } from './client.ts';

export type Account = Pick<Person, 'login' | 'id'>;
type Role = Person['role'];

/** What GitHub calls the author once an account is deleted. */
export const GHOST: Account = { login: 'ghost', id: null };

/** Up to this many people are looked up one by one. For more, the list of collaborators takes fewer requests. */
const FEW = 5;

/**
 * Who has which role in a repository, each asked for once. A comment's `author_association` cannot tell: it calls
 * every member of the organisation `MEMBER`, and hides those whose membership is private.
 */
export class Roles {
  readonly #client: GitHubClient;
  readonly #repository: string;
  readonly #known = new Map<string, Promise<Role>>();
  #collaborators: Promise<Map<string, Role> | null> | undefined;

  constructor(client: GitHubClient, repository: string) {
    this.#client = client;
    this.#repository = repository;
  }

  /** Makes ready for `of` to be asked about all of these. */
  expect(accounts: readonly Account[]): void {
    const unknown = new Set(accounts.map(({ login }) => login).filter((login) => !this.#known.has(login)));
    if (this.#known.size + unknown.size > FEW && unknown.size > 0) this.#collaborators ??= this.#list(unknown.size);
  }

  of({ login }: Account): Promise<Role> {
    if (login === GHOST.login || isBot(login)) return Promise.resolve('none');
    const role = this.#known.get(login) ?? this.#find(login);
    this.#known.set(login, role);
    return role;
  }

  async #find(username: string): Promise<Role> {
    const listed = await this.#collaborators;
    if (listed) return listed.get(username.toLowerCase()) ?? 'none';
    try {
      const request = { ...repoParams(this.#repository), username };
      const { data } = await this.#client.rest.repos.getCollaboratorPermissionLevel(request);
      // A custom role has a name of its own; `permission` is then the role that it builds on.
      return Person.shape.role.safeParse(data.role_name).data ?? Person.shape.role.catch('none').parse(data.permission);
    } catch (error) {
      if (statusOf(error) === undefined) throw error;
      return 'none';
    }
  }

  /** Null if the token may not read the list, or if it has more pages than there are people to look up. */
  async #list(people: number): Promise<Map<string, Role> | null> {
    const roles = new Map<string, Role>();
    const request = { ...repoParams(this.#repository), per_page: 100 };
    try {
      for await (const page of this.#client.paginate.iterator(this.#client.rest.repos.listCollaborators, request)) {
        if (Number(page.headers.link?.match(/[?&]page=(\d+)[^>]*>; rel="last"/)?.[1]) > people) return null;
        for (const { login, permissions: may } of page.data) {
          const strong = may?.admin ? 'admin' : may?.maintain ? 'maintain' : may?.push ? 'write' : undefined;
          roles.set(login.toLowerCase(), strong ?? (may?.triage ? 'triage' : 'read'));
        }
      }
      return roles;
    } catch {
      return null;
    }
  }
}
