import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { assetPath } from '../../assets.ts';
import { UserError } from '../../errors.ts';
import { repositoryName } from '../../git/origin.ts';
import type { Environment, Log } from '../../log.ts';
import { POLICY_PATH } from '../../policy/load.ts';
import { WorkingTree } from '../working-tree.ts';
import { type Ask, type ChoiceFlags, choose } from './choices.ts';
import { type Saved, saveStarter, saveWorkflow } from './generated-file.ts';
import { nextSteps, ORG_POLICY_PATH, type Setup } from './next-steps.ts';
import { parseSource, pin, type Source } from './source.ts';
import { detectToolchains } from './toolchains.ts';
import { callerWorkflow, ORG_WORKFLOW_PATH, orgWorkflow, repositoryWorkflow, WORKFLOW_PATH } from './workflow.ts';

export interface InitFlags extends ChoiceFlags {
  repo?: string;
  source?: string;
  org?: string | true;
  caller?: string;
}

interface InitContext {
  /** Without it, every default is taken. */
  ask: Ask | undefined;
  host: Environment;
  log: Log;
}

/** Writes the workflow and the policy, and prints what is left to do. */
export async function init(flags: InitFlags, { ask, host, log }: InitContext): Promise<void> {
  const tree = await WorkingTree.at(flags.repo, host);
  const repository = await repositoryName(tree.git, host);
  const named = await nameSource(flags, ask);
  const org = await placeInOrg(flags, named, repository, tree);
  const choices = await choose(flags, ask, log);
  const detected = await detectToolchains(tree);
  const found = detected.map(({ toolchain, version }) => `${toolchain.name} ${version}`).join(', ');
  log.info(
    found ? `Toolchain: ${found}` : 'No toolchain was detected. The agent can use what the runner has installed.',
  );

  const template = await shipped('strands-command.yml');
  const source = org?.part === 'caller' ? named : await pin(named, host, log);
  const workflow = org
    ? callerWorkflow(template, org, choices, detected)
    : repositoryWorkflow(template, source, choices, detected);
  const files: string[] = [];
  const report = (path: string, saved: Saved) => {
    files.push(path);
    log.info(
      saved === 'kept'
        ? `kept ${path}: it has been edited. For a new one, move it away and run init again.`
        : `${saved} ${path}`,
    );
  };
  if (org?.part === 'host') {
    report(ORG_WORKFLOW_PATH, await saveWorkflow(tree, ORG_WORKFLOW_PATH, orgWorkflow(template, source, choices)));
    report(ORG_POLICY_PATH, await saveStarter(tree, ORG_POLICY_PATH, await shipped('org-policy.cedar')));
  }
  report(WORKFLOW_PATH, await saveWorkflow(tree, WORKFLOW_PATH, workflow));
  report(POLICY_PATH, await saveStarter(tree, POLICY_PATH, await shipped('policy.cedar')));

  log.info(
    `\nThe remaining steps, to paste into a shell one at a time:\n\n${nextSteps({ root: tree.root, repository, org, choices, files })}`,
  );
}

async function nameSource({ source, caller }: InitFlags, ask: Ask | undefined): Promise<Source> {
  if (caller !== undefined) return parseSource('--caller', caller);
  const text = source ?? (await ask?.('Which release of strands-command? Give OWNER/REPO@REF. '));
  if (text === undefined)
    throw new UserError('Give --source OWNER/REPO@REF: the repository and release of the actions.');
  return parseSource('--source', text);
}

async function placeInOrg(
  flags: InitFlags,
  source: Source,
  repository: string | undefined,
  tree: WorkingTree,
): Promise<Setup['org']> {
  if (flags.caller !== undefined) return { ...source, part: 'caller' };
  if (flags.org === undefined) return undefined;
  const given = flags.org === true ? (repository ?? source.repository.replace(/\/.*/, '')) : flags.org;
  // An organisation's shared files usually live in its repository named .github.
  const name = given.replace(/^[^/@]+(?=@|$)/, '$&/.github');
  const place = name.includes('@') ? name : `${name}@${await defaultBranch(tree)}`;
  return { ...parseSource('--org', place), part: 'host' };
}

async function defaultBranch({ git }: WorkingTree): Promise<string> {
  for (const ref of ['refs/remotes/origin/HEAD', 'HEAD']) {
    const branch = await git.run(['symbolic-ref', '--quiet', ref]).catch(() => '');
    if (branch) return branch.replace(/^refs\/(heads|remotes\/origin)\//, '');
  }
  throw new UserError(`${git.dir} is on no branch. Say where the workflow will be, with --org OWNER/REPO@BRANCH.`);
}

async function shipped(name: string): Promise<string> {
  return (await readFile(join(assetPath('workflows'), name), 'utf8')).replaceAll('\r\n', '\n');
}
