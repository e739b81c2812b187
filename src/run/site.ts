import { join } from 'node:path';
import { type McpServers, startMcpServers } from '../agent/tools/mcp.ts';
import { prepareBubblewrap } from '../box/bubblewrap.ts';
import { BOX_CONFIG_PATH, parseRepositoryBoxConfig, type RepositoryBoxConfig } from '../box/config/repository.ts';
import { findRegistries } from '../box/gateway/registries.ts';
import type { Environment } from '../environment.ts';
import type { AgentTask } from '../formats/task.ts';
import type { Remote } from '../git/git.ts';
import type { GitHubReader } from '../github/reader.ts';
import type { Log } from '../log.ts';
import type { DecisionLog } from '../policy/decision-log.ts';
import type { Places } from '../policy/inputs.ts';
import type { Policy } from '../policy/policy.ts';
import { standingOf } from '../policy/standing.ts';
import type { Audience } from '../text/audience.ts';
import type { Secrets } from '../text/secrets.ts';
import { authorshipOf } from './authorship.ts';
import type { Baseline } from './baseline.ts';
import { type BoxedCheckout, type BoxPlan, startBoxAround } from './boxed-checkout.ts';
import { BoxedGit } from './boxed-git.ts';
import { fileRulesOf } from './hidden/file-rules.ts';
import type { Hidden } from './hidden/hidden.ts';
import { protectedFollower } from './hidden/protected.ts';
import { withoutRoutesTo } from './hidden/routes.ts';
import { fetchHistory, type History } from './history.ts';
import { type CheckoutPlan, makeWorkingCopy } from './working-copy.ts';

export interface SiteOptions {
  task: AgentTask;
  github: GitHubReader;
  remote: Remote;
  serverUrl: string;
  /** Where the box shows the repository. Nothing is written there. */
  workspace: string;
  /** Whether the untracked files at `workspace` are carried into the agent's copy. */
  keepInstalled: boolean;
  /** The value of `GITHUB_WRITE` in the box. */
  writesInThisJob: boolean;
  /** Whether bubblewrap may be installed and set up: only on a machine that is thrown away after the job. */
  mayRepairBox: boolean;
  /** An empty private folder, which holds the bundle afterwards. The caller removes it. */
  stateDir: string;
  decisions: DecisionLog;
  host: Environment;
  secrets: Secrets;
  log: Log;
  signal: AbortSignal;
}

/** Where the agent works: a running box around a copy of the repository. */
export interface Site extends BoxedCheckout {
  mcp: McpServers;
  policy: Policy;
  audience: Audience;
  config: RepositoryBoxConfig;
  history: History;
  places: Places;
  hidden: Hidden;
  /** The tracked files that git is told to leave alone: hidden ones, and write-protected ones that the base changed. */
  hiddenTracked: Baseline;
  /** After a command, brings those write-protected files to the version that git now has. */
  followIndex(): Promise<void>;
  /** With these, `makeWorkingCopy` and `startBoxAround` make another checkout and another box. */
  plans: { checkout: CheckoutPlan; box: BoxPlan };
}

/** Throws if the configuration is wrong, the box cannot start or `prerequisite` fails, and then leaves nothing running. */
export async function openSite(options: SiteOptions, prerequisite: Promise<unknown>): Promise<Site> {
  const { task, workspace, stateDir, host, secrets, log, signal } = options;
  const configuration = readConfiguration(options);
  const [{ policy, audience, config, registries }, { checkout, copy }] = await allDone([
    configuration,
    checkOut(options, configuration),
    prepareBubblewrap({ host, log, repair: options.mayRepairBox }),
    prerequisite,
  ]);
  policy.checkAgainst(copy.dir);
  for (const warning of policy.warnings) log.warn(warning);
  const env = { GITHUB_WRITE: String(options.writesInThisJob), SESSION_ID: task.session_id };
  const plan = {
    decisions: options.decisions,
    policy: withoutRoutesTo(copy.hidden.holders, policy, options.serverUrl),
    config,
    registries,
    workspace,
    env,
    cacheDir: join(stateDir, 'caches'),
    host,
    secrets,
    log,
    signal,
  };

  await using running = new AsyncDisposableStack();
  const boxed = running.use(await startBoxAround(copy, plan, stateDir));
  const mcp = await startMcpServers({
    servers: config.mcp,
    box: boxed.box,
    gateway: boxed.gateway,
    policy,
    log,
    signal,
  });
  running.defer(() => mcp.close());

  const owned = running.move();
  return {
    ...boxed,
    mcp,
    policy,
    audience,
    config,
    history: { ...checkout.history, hiddenBlobs: copy.hidden.blobs },
    places: { home: host.HOME, workspace, preexistingUntracked: (path) => copy.preexisting.has(path) },
    hidden: copy.hidden,
    hiddenTracked: copy.hiddenTracked,
    followIndex: protectedFollower(copy, checkout.history.git, new BoxedGit(boxed.box)),
    plans: { checkout, box: plan },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

async function readConfiguration({ task, github, serverUrl, secrets, workspace, decisions, host }: SiteOptions) {
  const [registries, boxToml] = await Promise.all([
    findRegistries(host, workspace),
    github.file(task.config_commit, BOX_CONFIG_PATH),
  ]);
  const sources = { github, serverUrl, secrets, registries: registries.hosts, home: host.HOME, log: decisions };
  const { policy, audience } = await standingOf(task, { ...sources, ending: null });
  return { policy, audience, registries, config: parseRepositoryBoxConfig(boxToml, BOX_CONFIG_PATH, host) };
}

async function checkOut(options: SiteOptions, configuration: ReturnType<typeof readConfiguration>) {
  const { task, remote, workspace, keepInstalled, stateDir, host } = options;
  const history = await fetchHistory(task, remote, join(stateDir, 'history'), host);
  const { policy, config } = await configuration;
  const rules = fileRulesOf(policy, { home: host.HOME, workspace }, config.grants.deny);
  const checkout = { task, history, workspace, rules, authorship: authorshipOf(config.commits, task.actor) };
  const copy = await makeWorkingCopy(checkout, {
    commit: task.start_commit,
    keepInstalled,
    dir: join(stateDir, 'copy'),
  });
  return { checkout, copy };
}

/** Like Promise.all, but after a failure nothing is still writing to the folder that the caller is about to remove. */
async function allDone<Works extends Promise<unknown>[]>(works: [...Works]) {
  const all = Promise.all(works);
  await Promise.allSettled([all, ...works]);
  return all;
}
