import { BOX_CONFIG_PATH } from '../../box/config/repository.ts';
import type { Environment } from '../../environment.ts';
import { UserError } from '../../errors.ts';
import { currentBranch, defaultBranchOfOrigin, readRef } from '../../git/refs.ts';
import { repositoryName } from '../../git/remote.ts';
import type { Log } from '../../log.ts';
import { POLICY_PATH } from '../../policy/load.ts';
import { isOriginal } from '../original.ts';
import { pythonOn } from '../runner-image.ts';
import { readWorkflow, type WorkflowText, workflowTexts } from '../workflow-file.ts';
import { WorkingTree } from '../working-tree.ts';
import { starterBoxConfig } from './checks.ts';
import { type Ask, type ChoiceFlags, choose } from './choices.ts';
import { describeSaved, isEdited, type Saved, saveStarter, saveWorkflow, shipped } from './generated-file.ts';
import { moveOver } from './move.ts';
import { nextSteps, ORG_POLICY_PATH, type Org, stepsAfterMove } from './next-steps.ts';
import { isCommit, parseSource, pin, type RepositoryRef } from './source.ts';
import { type Detected, detectToolchains } from './toolchains.ts';
import { callerWorkflow, ORG_WORKFLOW_PATH, orgWorkflow, repositoryWorkflow, WORKFLOW_PATH } from './workflow.ts';

export interface InitFlags extends ChoiceFlags {
  repo?: string;
  source?: string;
  org?: string | true;
  caller?: string;
}

export interface InitContext {
  /** Without it, every default is taken. */
  ask: Ask | undefined;
  host: Environment;
  log: Log;
}

export const FOR_A_NEW_WORKFLOW = ['org', 'caller', 'model', 'aws', 'region', 'app', 'runner'] as const;

/** Writes the workflow, the policy and box.toml, and prints what is left to do. */
export async function init(flags: InitFlags, { ask, host, log }: InitContext): Promise<void> {
  const tree = await WorkingTree.at(flags.repo, host);
  const repository = await repositoryName(tree.git, host);
  const named = await nameSource(flags, ask);
  const files: string[] = [];
  const report = (path: string, saved: Saved) => {
    files.push(path);
    log.info(describeSaved(path, saved));
  };
  const saveStarters = async () => {
    report(POLICY_PATH, await saveStarter(tree, POLICY_PATH, await shipped('policy.cedar')));
    const boxConfig = await starterBoxConfig(tree);
    if (boxConfig) report(BOX_CONFIG_PATH, await saveStarter(tree, BOX_CONFIG_PATH, boxConfig));
  };

  const present = await workflowTexts(tree);
  const originals = present.filter(({ text }) => isOriginal(text));
  if (originals.length > 0) {
    const unusable = givenFlags(flags, FOR_A_NEW_WORKFLOW);
    await moveOver({ tree, originals, source: await pin(named, host, log), unusable, ask, log });
    files.push(...originals.map(({ path }) => path));
    await saveStarters();
    return log.info(stepsAfterMove({ root: tree.root, repository, files }));
  }
  const rival = present.find(({ path, text }) => path !== WORKFLOW_PATH && /^[^#\n]*\bissue_comment\b/m.test(text));
  if (rival && !present.some(({ path }) => path === WORKFLOW_PATH))
    throw new UserError(`${rival.path} already answers /strands. For a new workflow, delete that one first.`);

  const org = await placeInOrg(flags, named, repository, tree);
  const choices = await choose(flags, ask, log);
  const detected = await toolchainsOn(choices.runner, tree, log);

  const template = await shipped('strands-command.yml');
  const source = org?.part === 'caller' ? named : await pin(named, host, log);
  refuseToLeaveBehind(present, org?.part === 'caller' ? '--caller' : '--source', source);
  const workflow = org
    ? callerWorkflow(template, org, choices, detected)
    : repositoryWorkflow(template, source, choices, detected);
  if (org?.part === 'host') {
    report(ORG_WORKFLOW_PATH, await saveWorkflow(tree, ORG_WORKFLOW_PATH, orgWorkflow(template, source, choices)));
    report(ORG_POLICY_PATH, await saveStarter(tree, ORG_POLICY_PATH, await shipped('org-policy.cedar')));
  }
  report(WORKFLOW_PATH, await saveWorkflow(tree, WORKFLOW_PATH, workflow));
  await saveStarters();
  log.info(nextSteps({ root: tree.root, repository, org, choices, files }));
}

/** init keeps a workflow that has been edited, and must not seem to have moved it to another release. */
function refuseToLeaveBehind(present: WorkflowText[], flag: '--source' | '--caller', source: RepositoryRef): void {
  const wanted = [source.ref, source.named];
  for (const { path, text } of present.filter((workflow) => isEdited(workflow.text))) {
    const { uses, content } = readWorkflow({ path, text });
    const called = Object.values(content.jobs).map((job) => job.uses?.split(`${ORG_WORKFLOW_PATH}@`)[1]);
    const refs = flag === '--caller' ? called : uses.map(({ ref }) => ref);
    const behind = refs.find((ref) => ref && !wanted.includes(ref));
    if (!behind) continue;
    throw new UserError(
      `${path} has been edited, and would stay on ${behind}, so nothing was written. To move it and keep the edits, ` +
        `run: strands-command init --upgrade ${flag} ${source.repository}@${source.named ?? source.ref}`,
    );
  }
}

/** The project's toolchains, in versions that can be had on the runner. */
async function toolchainsOn(runner: string, tree: WorkingTree, log: Log): Promise<Detected[]> {
  const detected = (await detectToolchains(tree)).map(({ toolchain, version: wanted }) => {
    const version = toolchain.name === 'python' ? pythonOn(runner, wanted) : wanted;
    if (version !== wanted) log.warn(`${runner} has no Python ${wanted}, so the workflow sets up ${version}.`);
    return { toolchain, version };
  });
  const found = detected.map(({ toolchain, version }) => `${toolchain.name} ${version}`).join(', ');
  log.info(
    found ? `Toolchain: ${found}` : 'No toolchain was detected. The agent can use what the runner has installed.',
  );
  return detected;
}

async function nameSource({ source, caller }: InitFlags, ask: Ask | undefined): Promise<RepositoryRef> {
  if (caller !== undefined) return parseSource('--caller', caller);
  const text = source ?? (await ask?.('Which release of strands-command? Give OWNER/REPO@REF. '));
  if (text === undefined)
    throw new UserError('Give --source OWNER/REPO@REF: the repository and release of the actions.');
  return parseSource('--source', text);
}

async function placeInOrg(
  flags: InitFlags,
  source: RepositoryRef,
  repository: string | undefined,
  tree: WorkingTree,
): Promise<Org | undefined> {
  if (flags.caller !== undefined) return { ...source, part: 'caller' };
  if (flags.org === undefined) return undefined;
  const given = flags.org === true ? (repository ?? source.repository.replace(/\/.*/, '')) : flags.org;
  // An organisation's shared files usually live in its repository named .github.
  const name = given.replace(/^[^/@]+(?=@|$)/, '$&/.github');
  const place = name.includes('@') ? name : `${name}@${await defaultBranch(tree)}`;
  const shared = parseSource('--org', place);
  return { ...shared, part: 'host', fullRef: await fullRefOf(shared.ref, tree) };
}

/** As an OIDC token names the ref of a called workflow. Where a tag and a branch share a name, GitHub takes the tag. */
async function fullRefOf(ref: string, { git }: WorkingTree): Promise<string> {
  if (isCommit(ref)) return ref;
  const isTag = await readRef(git, `refs/tags/${ref}`).catch(() => null);
  return `refs/${isTag ? 'tags' : 'heads'}/${ref}`;
}

async function defaultBranch({ git }: WorkingTree): Promise<string> {
  const branch = await defaultBranchOfOrigin(git)
    .then((name) => name ?? currentBranch(git))
    .catch(() => null);
  if (branch) return branch;
  throw new UserError(`${git.dir} is on no branch. Say where the workflow will be, with --org OWNER/REPO@BRANCH.`);
}

/** Those of `names` that were given, as they were typed. */
export function givenFlags(flags: InitFlags, names: readonly (keyof InitFlags)[]): string[] {
  return names
    .filter((name) => flags[name] !== undefined)
    .map((name) => `--${flags[name] === false ? 'no-' : ''}${name}`);
}
