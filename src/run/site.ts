import { join } from 'node:path';
import { type McpServers, startMcpServers } from '../agent/tools/mcp.ts';
import type { Box } from '../box/box.ts';
import { prepareBubblewrap } from '../box/bubblewrap.ts';
import { BOX_CONFIG_PATH, parseRepositoryBoxConfig, type RepositoryBoxConfig } from '../box/config/repository.ts';
import { type Gateway, startGateway } from '../box/gateway/gateway.ts';
import { findRegistries } from '../box/gateway/registries.ts';
import { startBox } from '../box/start.ts';
import type { AgentTask } from '../formats/task.ts';
import type { Remote } from '../git/git.ts';
import type { GitHubReader } from '../github/reader.ts';
import type { Environment, Log } from '../log.ts';
import type { DecisionLog } from '../policy/decision-log.ts';
import type { Places } from '../policy/inputs.ts';
import { POLICY_PATH, policyForTask } from '../policy/load.ts';
import type { Policy } from '../policy/policy.ts';
import type { Secrets } from '../text/secrets.ts';
import { Baseline, setLeftoversAside } from './baseline.ts';
import { hiddenTest } from './hidden.ts';
import { fetchHistory, type History } from './history.ts';
import { runSetup } from './setup.ts';
import { makeWorkingCopy, type WorkingCopy } from './working-copy.ts';

export interface SiteOptions {
  task: AgentTask;
  github: GitHubReader;
  remote: Remote;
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
export interface Site extends AsyncDisposable {
  box: Box;
  gateway: Gateway;
  mcp: McpServers;
  policy: Policy;
  config: RepositoryBoxConfig;
  history: History;
  places: Places;
  /** What earlier steps and set-up commands left uncommitted. */
  leftovers: Baseline;
  /** The tracked files that the policy hides. */
  hiddenTracked: Baseline;
  /** What is amiss in the checkout. */
  problems: string[];
}

/** Throws if the configuration is wrong, the box cannot start or `prerequisite` fails, and then leaves nothing running. */
export async function openSite(options: SiteOptions, prerequisite: Promise<unknown>): Promise<Site> {
  const { task, workspace, stateDir, host, secrets, log, signal } = options;
  const [{ policy, config, registries }, { history, copy }] = await allDone([
    readConfiguration(options),
    checkOut(options),
    prepareBubblewrap({ host, log, repair: options.mayRepairBox }),
    prerequisite,
  ]);
  const preexistingUntracked = (path: string) => copy.preexisting.has(path);
  const places = { home: host.HOME, workspace, preexistingUntracked };
  const hiddenTracked = await shieldHidden(history, copy, hiddenTest(policy, places));

  await using running = new AsyncDisposableStack();
  const { routes, forwards, grants, setup } = config;
  const gateway = await startGateway({ policy, host, secrets, registries, routes, forwards, stateDir, log });
  running.defer(() => gateway.close());
  const box = await startBox({
    workspace: { source: copy.dir, path: workspace },
    env: { ...config.env, GITHUB_WRITE: String(options.writesInThisJob), SESSION_ID: task.session_id },
    egress: gateway.egress,
    grants,
    policy,
    preexistingUntracked,
    host,
    stateDir,
    log,
  });
  running.defer(() => box.close());

  const problems = [...copy.notices, ...(await runSetup(box, setup, log, signal))];
  const pristine = copy.preexisting.size === 0 && setup.length === 0;
  const leftovers = pristine ? new Baseline(copy.dir, []) : await setLeftoversAside(box, copy.dir, workspace);
  const mcp = await startMcpServers({ servers: config.mcp, box, gateway, policy, log, signal });
  running.defer(() => mcp.close());

  const owned = running.move();
  const close = () => owned.disposeAsync();
  return {
    box,
    gateway,
    mcp,
    policy,
    config,
    history,
    places,
    leftovers,
    hiddenTracked,
    problems,
    [Symbol.asyncDispose]: close,
  };
}

async function readConfiguration({ task, github, workspace, decisions, host, log }: SiteOptions) {
  const [registries, repositoryPolicy, boxToml] = await Promise.all([
    findRegistries(host, workspace),
    github.file(task.config_commit, POLICY_PATH),
    github.file(task.config_commit, BOX_CONFIG_PATH),
  ]);
  const policy = policyForTask(task, {
    repositoryPolicy,
    registries: registries.hosts,
    log: decisions,
    home: host.HOME,
  });
  for (const warning of policy.warnings) log.warn(warning);
  return { policy, registries, config: parseRepositoryBoxConfig(boxToml, BOX_CONFIG_PATH, host) };
}

async function checkOut({ task, remote, workspace, keepInstalled, stateDir, host }: SiteOptions) {
  const history = await fetchHistory(task, remote, join(stateDir, 'history'), host);
  return {
    history,
    copy: await makeWorkingCopy({ task, history, workspace, keepInstalled, dir: join(stateDir, 'copy') }),
  };
}

/** git reads a file to see whether it changed. Refused that, it would call the file modified and fail `git add -A`. */
async function shieldHidden(history: History, copy: WorkingCopy, isHidden: (path: string) => boolean) {
  const paths = copy.tracked.filter(isHidden);
  if (paths.length > 0) {
    await history.git
      .at(copy.dir)
      .run(['update-index', '--assume-unchanged', '-z', '--stdin'], { input: paths.join('\0') });
  }
  return new Baseline(copy.dir, paths);
}

/** Like Promise.all, but after a failure nothing is still writing to the folder that the caller is about to remove. */
async function allDone<Works extends Promise<unknown>[]>(works: [...Works]) {
  const all = Promise.all(works);
  await Promise.allSettled([all, ...works]);
  return all;
}
