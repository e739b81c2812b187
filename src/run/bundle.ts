import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BUNDLE_REF, type Ending, MAX_BUNDLE_BYTES } from '../formats/proposal.ts';
import { type AgentTask, CommitId } from '../formats/task.ts';
import type { BoxedGit } from './boxed-git.ts';
import { cleanCommits, needsCleaning, type Standards } from './clean-commits.ts';
import { type History, isKnown, refreshHistory } from './history.ts';
import { chooseTip, type Ends } from './tip.ts';

interface Options {
  task: AgentTask;
  history: History;
  git: BoxedGit;
  standards: Standards;
  stateDir: string;
}

/** Brings the agent's commits out of the box as bare objects, and bundles them where nothing of the agent's can run. */
export async function bundleCommits(
  options: Options,
): Promise<{ bundle: string | null; withheld: Ending['withheld'] }> {
  const { task, standards, stateDir } = options;
  const ends = await importEnds(options);
  let { history } = options;
  let { id: tip, conflicts } = await chooseTip(task, history, ends);
  const withheld = conflicts
    ? [{ path: 'HEAD', reason: `Its commits conflict with those on ${task.branch_name}.` }]
    : [];

  if (tip !== null && (await needsCleaning(history, tip, standards))) {
    // The agent may have fetched people's newer commits, which must keep their ids.
    history = await refreshHistory(history, task);
    const cleaned = await cleanCommits(history, tip, standards);
    withheld.push(...cleaned.withheld);
    tip = (await isKnown(history, cleaned.tip)) ? null : cleaned.tip;
  }
  if (tip === null) return { bundle: null, withheld };

  const bundle = join(stateDir, 'commits.bundle');
  await history.git.run(['update-ref', BUNDLE_REF, tip]);
  await history.git.run(['bundle', 'create', '--quiet', bundle, BUNDLE_REF, '--not', ...history.known]);
  return { bundle, withheld };
}

async function importEnds({ task, history, git, stateDir }: Options): Promise<Ends> {
  const resolve = async (ref: string) =>
    CommitId.safeParse(await git.attempt(['rev-parse', '--quiet', '--verify', `${ref}^{commit}`])).data ?? null;
  const [head, branch] = await Promise.all([resolve('HEAD'), resolve(`refs/heads/${task.branch_name}`)]);
  const tips = [head, branch].filter((id) => id !== null).filter((id) => !history.known.includes(id));
  if (tips.length > 0) {
    const pack = join(stateDir, 'commits.pack');
    await git.pack(tips, history.known, pack, MAX_BUNDLE_BYTES);
    await history.git.run(['index-pack', '--stdin', '--strict'], { input: await readFile(pack) });
  }
  return { head, branch };
}
