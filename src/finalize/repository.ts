import { readFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Environment } from '../environment.ts';
import { Refusal, UserError } from '../errors.ts';
import { commitsApart, isAncestor, treesOf } from '../git/commits.ts';
import { asLines, Git, GitError, type GitOptions, type Remote } from '../git/git.ts';
import type { Identity } from '../git/identity.ts';
import { missingObjects } from '../git/objects.ts';
import { isDenied } from '../git/remote.ts';

/** The last is git's own number for all of it. */
const DEPTHS = [1, 32, 1024, 2 ** 31 - 1];
const RETRY_DELAYS_MS = [250, 2000];

/** In a local run the other end is the user's own repository, whose hooks and working tree must be left alone. */
const LOCAL_UPLOAD_PACK = 'git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack';
const LOCAL_RECEIVE_PACK = `git -c core.hooksPath=${devNull} -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack`;

const REJECTION = /^ ! \[(?:remote )?rejected\] .*? \((.*)\)$/m;
/** A race that is lost on the server is worded differently by GitHub and by each version of git. */
const OCCUPIED =
  /fetch first|non-fast-forward|checked out|cannot lock ref|failed to update|incorrect old value|already exists/;
const NEEDS_WORKFLOWS = /`workflows?` (permission|scope)/;
/** GitHub gives up on its look at a push's workflow files now and then, and often passes it on a second try. */
const CHECK_TIMED_OUT = /workflow can be created or updated due to timeout/;
const NEEDS_SIGNATURES = /must have (verified|valid) signatures/i;
const UNKNOWN_OBJECT = /not our ref|unadvertised object/;
const LAZY_FETCH_FAILED = /promisor remote/;

/** `occupied` means that somebody's commits, or the user's working tree, are in the way. */
export interface NotPushed {
  status: 'occupied' | 'workflows' | 'unsigned' | 'rejected' | 'forbidden' | 'interrupted';
  message: string;
}

/**
 * A new bare repository that fetches commits, trees and blobs only as they are asked for. Only the methods here reach
 * the remote: to `git` it is an ordinary repository with objects missing, so no command fetches behind our back.
 */
export class FreshRepository {
  readonly git: Git;
  /** The commit of each fetched ref. */
  readonly heads = new Map<string, string>();
  readonly #remote: Remote;
  readonly #depths = DEPTHS.values();

  private constructor(git: Git, remote: Remote) {
    this.git = git;
    this.#remote = remote;
  }

  /** Fetches the newest commit of each of `refs` that exists. */
  static async open(dir: string, host: Environment, remote: Remote, refs: string[]): Promise<FreshRepository> {
    const repository = new FreshRepository(await Git.initBare(dir, host), remote);
    for (const [ref, id] of await repository.#list(refs)) repository.heads.set(ref, id);
    await repository.#deepen();
    return repository;
  }

  /** Fetches older commits until `enough` holds. False if all of history does not do. */
  async deepenUntil(enough: () => Promise<boolean>): Promise<boolean> {
    while (!(await enough())) {
      if (!(await this.#deepen())) return false;
    }
    return true;
  }

  /** Whether the fetched history shows all that sets two commits apart, and so their true merge bases. */
  async relates(one: string, other: string): Promise<boolean> {
    const edge = await this.#shallowEdge();
    return !(await commitsApart(this.git, one, other)).some((id) => edge.has(id));
  }

  /** Fetches older commits only for as long as the answer could still turn to yes. */
  async descends(newer: string, older: string): Promise<boolean> {
    const isHere = async () => (await missingObjects(this.git, [older])).length === 0;
    const holds = async () => (await isHere()) && isAncestor(this.git, older, newer);
    if (await holds()) return true;
    await this.deepenUntil(async () => (await isHere()) && this.relates(older, newer));
    return holds();
  }

  /** Fetches those that are missing: a blob, a tree with the trees below it, or a commit with its ancestors. */
  async fetchObjects(kind: 'blob' | 'tree' | 'commit', ids: readonly string[]): Promise<void> {
    const missing = await missingObjects(this.git, ids);
    if (missing.length === 0) return;
    // Told which commits are here, the server would assume that their trees and blobs are too.
    const config = kind === 'commit' ? {} : { 'fetch.negotiationAlgorithm': 'noop' };
    await this.#fetch(kind === 'commit' ? 'tree:0' : 'blob:none', missing, [], config).catch((error) => {
      if (!(error instanceof GitError && UNKNOWN_OBJECT.test(error.stderr))) throw error;
      const fault = kind === 'commit' ? 'builds on unrelated history' : 'is incomplete';
      throw new Refusal(`The bundle ${fault}: it names a ${kind} that this repository does not have.`);
    });
  }

  /** git fetches the blobs that the pack's deltas build on, and rejects malformed objects and names such as `.git`. */
  async unpack(pack: Buffer): Promise<void> {
    const args = ['index-pack', '--stdin', '--fix-thin', '--fsck-objects', '--threads=1'];
    try {
      await this.#online(args, { input: pack }, isLazyFetchFailure);
    } catch (error) {
      if (!(error instanceof GitError) || isLazyFetchFailure(error)) throw error;
      throw new Refusal(`git rejects the bundle: ${error.stderr.slice(0, 500).trim()}`);
    }
  }

  /** A merge of the branch, as it is now, into the commit. Null if they conflict. */
  async merge(commit: string, branch: string, { name, email }: Identity): Promise<string | null> {
    const ref = `refs/heads/${branch}`;
    const head = (await this.#list([ref])).get(ref);
    if (!head) return null;
    await this.fetchObjects('commit', [head]);
    await this.deepenUntil(() => this.relates(commit, head));
    const base = await this.git.run(['merge-base', commit, head]);
    await this.fetchObjects('tree', [...(await treesOf(this.git, [head, base])).values()]);
    // git fetches the few files that both sides changed.
    const tree = await this.#online(['merge-tree', '--write-tree', commit, head], {}, isLazyFetchFailure).catch(
      (error) => {
        if (error instanceof GitError && error.status === 1) return null;
        throw error;
      },
    );
    const args = ['commit-tree', '-p', commit, '-p', head, '-m', `Merge branch '${branch}'`];
    return tree && this.git.run([...args, tree], { config: { 'user.name': name, 'user.email': email } });
  }

  /** Never forces. Null when it worked. */
  push(commit: string, branch: string): Promise<NotPushed | null> {
    return this.#push(`${commit}:refs/heads/${branch}`);
  }

  /** Sends a commit's objects, under a ref of our own that is no branch. */
  stage(commit: string, ref: string): Promise<NotPushed | null> {
    return this.#push(`+${commit}:${ref}`);
  }

  /** If this fails, the ref stays where no page and no clone shows it, which is no reason to hold the commits back. */
  async unstage(ref: string): Promise<void> {
    await this.#push(`:${ref}`);
  }

  async #push(refspec: string): Promise<NotPushed | null> {
    const { url } = this.#remote;
    const local = isAbsolute(url) ? [`--receive-pack=${LOCAL_RECEIVE_PACK}`] : [];
    // A thin or sparse pack would need blobs that were never fetched.
    const args = ['push', '--no-thin', ...local, '--', url, refspec];
    const options = { remote: this.#remote, config: { 'pack.useSparse': 'false', 'pack.window': '0' } };
    let isRetry = false;
    const attempt = async () => {
      // git leaves out only what the remote's current heads reach. If they have moved, it tries to send all history.
      if (isRetry) await this.fetchObjects('commit', [...(await this.#list([...this.heads.keys()])).values()]);
      isRetry = true;
      await this.git.run(args, options);
    };
    try {
      await retrying(
        attempt,
        (error) => CHECK_TIMED_OUT.test(error.stderr) || !(REJECTION.test(error.stderr) || isDenied(error)),
      );
      return null;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      const reason = REJECTION.exec(error.stderr)?.[1];
      if (reason && OCCUPIED.test(reason)) return { status: 'occupied', message: reason };
      const said = error.stderr.match(/(?<=^remote: |^fatal: ).*\S/gm) ?? [];
      return { status: causeOf(reason, error), message: [reason ?? [], said].flat().join('; ') };
    }
  }

  async #list(refs: string[]): Promise<Map<string, string>> {
    const listing = await this.#online(['ls-remote', 'origin', ...refs]).catch((error) => {
      if (!isDenied(error)) throw error;
      throw new UserError(
        "GitHub does not accept the token. If github_token is given, see that it is an App's, and fresh.",
      );
    });
    const lines = listing.split('\n');
    const listed = new Map(lines.map((line) => [line.slice(41), line.slice(0, 40)]));
    // ls-remote takes each ref as a pattern for the end of a name.
    return new Map([...listed].filter(([ref]) => refs.includes(ref)));
  }

  async #deepen(): Promise<boolean> {
    const { value: depth } = this.#depths.next();
    if (depth === undefined || (depth > 1 && (await this.#shallowEdge()).size === 0)) return false;
    // By id, so that the heads stay as they were listed while people go on pushing.
    const wanted = [...new Set(this.heads.values())].map((id) => `${id}:refs/fetched/${id}`);
    await this.#fetch('tree:0', wanted, [`--depth=${depth}`]);
    return true;
  }

  async #shallowEdge(): Promise<Set<string>> {
    const listed = await readFile(join(this.git.dir, 'shallow'), 'utf8').catch(() => '');
    return new Set(listed.split('\n').filter(Boolean));
  }

  async #fetch(filter: string, wanted: string[], flags: string[], config = {}): Promise<void> {
    const args = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', `--filter=${filter}`, ...flags];
    await this.#online([...args, '--stdin', 'origin'], { input: asLines(wanted), config });
  }

  #online(
    args: string[],
    options: GitOptions = {},
    isTransient = (error: GitError) => !UNKNOWN_OBJECT.test(error.stderr) && !isDenied(error),
  ): Promise<string> {
    const { url } = this.#remote;
    const config = {
      'remote.origin.url': url,
      'remote.origin.promisor': 'true',
      'remote.origin.partialCloneFilter': 'blob:none',
      ...(isAbsolute(url) && { 'remote.origin.uploadpack': LOCAL_UPLOAD_PACK }),
      ...options.config,
    };
    return retrying(() => this.git.run(args, { ...options, config, remote: this.#remote }), isTransient);
  }
}

function isLazyFetchFailure({ stderr }: GitError): boolean {
  return LAZY_FETCH_FAILED.test(stderr);
}

function causeOf(rejection: string | undefined, error: GitError): NotPushed['status'] {
  const { stderr } = error;
  if (CHECK_TIMED_OUT.test(stderr)) return 'interrupted';
  // Where a ruleset applies, GitHub lists each cause in lines of its own.
  if (rejection && NEEDS_WORKFLOWS.test(stderr)) return 'workflows';
  if (rejection) return NEEDS_SIGNATURES.test(stderr) ? 'unsigned' : 'rejected';
  return isDenied(error) ? 'forbidden' : 'interrupted';
}

async function retrying<T>(work: () => Promise<T>, isTransient: (error: GitError) => boolean): Promise<T> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof GitError) || !isTransient(error)) throw error;
      await setTimeout(delay);
    }
  }
  return work();
}
