import type { Box, BoxOptions } from '../box/box.ts';
import type { RepositoryBoxConfig } from '../box/config/repository.ts';
import { type Gateway, startGateway } from '../box/gateway/gateway.ts';
import type { Registries } from '../box/gateway/registries.ts';
import { startBox } from '../box/start.ts';
import type { Environment } from '../environment.ts';
import { Git } from '../git/git.ts';
import type { Log } from '../log.ts';
import type { DecisionLog } from '../policy/decision-log.ts';
import type { Policy } from '../policy/policy.ts';
import { Tracker } from '../policy/tracking.ts';
import type { Secrets } from '../text/secrets.ts';
import { Baseline, setLeftoversAside } from './baseline.ts';
import { keepNpmLocksPortable } from './lock-files.ts';
import { type FailedSetup, noticeOf, runSetup } from './setup.ts';
import { withSetupHosts } from './setup-hosts.ts';
import type { WorkingCopy } from './working-copy.ts';

/** What all the boxes of one run have in common. */
export interface BoxPlan {
  policy: Policy;
  decisions: DecisionLog;
  config: RepositoryBoxConfig;
  registries: Registries;
  /** Where the box shows the checkout. */
  workspace: string;
  /** Variables of ours, set beside those of the repository. */
  env: Readonly<Record<string, string>>;
  host: Environment;
  /** The package managers' downloads, which is all that the boxes share. */
  cacheDir: string;
  secrets: Secrets;
  log: Log;
  signal: AbortSignal;
}

/** A running box around a checkout, after `setup`. */
export interface BoxedCheckout extends AsyncDisposable {
  box: Box;
  gateway: Gateway;
  /** What earlier steps and set-up commands left uncommitted. */
  leftovers: Baseline;
  failedSetup: FailedSetup | null;
  /** What is amiss in the checkout. */
  problems: string[];
  /** Another box around the same checkout, with no network and no `setup`. It is closed with the first. */
  startSpareBox(): Promise<Box>;
}

/** `stateDir` is a private folder that no other box uses. After a failure nothing is left running. */
export async function startBoxAround(copy: WorkingCopy, plan: BoxPlan, stateDir: string): Promise<BoxedCheckout> {
  const { policy, decisions, config, registries, workspace, cacheDir, host, secrets, log, signal } = plan;
  const { routes, forwards, grants, limits, setup } = config;
  const network = withSetupHosts(policy, config.setupHosts);

  await keepNpmLocksPortable(new Git(copy.dir, host), registries.mirrors);

  await using running = new AsyncDisposableStack();
  running.use(decisions.follow({ tracker: new Tracker(copy.dir, copy.tracked), fold: config.foldLog }));
  const gateway = await startGateway({
    policy: network.policy,
    host,
    secrets,
    registries,
    routes,
    forwards,
    stateDir,
    log,
  });
  running.defer(() => gateway.close());
  const offline: BoxOptions = {
    workspace: { source: copy.dir, path: workspace },
    env: { ...config.env, ...plan.env },
    grants,
    limits,
    cacheDir,
    policy,
    preexistingUntracked: (path) => copy.preexisting.has(path),
    onCommandEnd: () => decisions.endCommand(),
    host,
    stateDir,
    log,
  };
  const box = await startBox({ ...offline, egress: gateway.egress });
  running.defer(() => box.close());

  const failedSetup = await runSetup(box, setup, log, signal);
  const problems = [...copy.notices, ...(failedSetup ? [noticeOf(failedSetup)] : [])];
  network.endSetup();
  const pristine = copy.preexisting.size === 0 && setup.length === 0;
  const leftovers = pristine ? new Baseline(copy.dir, []) : await setLeftoversAside(box, copy.dir, workspace);

  const owned = running.move();
  const startSpareBox = async () => owned.adopt(await startBox(offline), (spare) => spare.close());
  return {
    box,
    gateway,
    leftovers,
    failedSetup,
    problems,
    startSpareBox,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
