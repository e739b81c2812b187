import type { Scalar, YAMLMap } from 'yaml';
import type { Environment } from '../../environment.ts';
import { UserError } from '../../errors.ts';
import { diffOfTexts } from '../../git/patch.ts';
import type { Log } from '../../log.ts';
import { checkWorkflow } from '../doctor/workflow.ts';
import { isOriginal } from '../original.ts';
import { ACTION_FOLDER, readWorkflow, type WorkflowText, workflowPaths } from '../workflow-file.ts';
import { WorkingTree } from '../working-tree.ts';
import { replaceFile, restamped } from './generated-file.ts';
import { commitOf, isCommit, latestRelease, parseSource, type RepositoryRef } from './source.ts';
import { ORG_WORKFLOW_PATH } from './workflow.ts';
import { YamlEditor } from './yaml-editor.ts';

export interface UpgradeFlags {
  repo?: string;
  source?: string;
  caller?: string;
  dryRun?: boolean;
}

/** A `uses` that names one of our actions, or an organisation's workflow. */
interface Pin extends RepositoryRef {
  editor: YamlEditor;
  /** The step, or the job that calls. */
  owner: YAMLMap;
  job: YAMLMap;
  uses: Scalar;
  /** What lies between the repository and the ref. */
  path: string;
}

const USES = /^([\w-]+\/[\w.-]+)\/(.+)@(\S+)$/;
const ACTION = new RegExp(`^${ACTION_FOLDER}$`);
const MENTION = new RegExp(`/${ACTION_FOLDER}@|strands-command`);
/** As init, Dependabot and Renovate name the release beside a commit. */
const RELEASE_COMMENT = /^#\s*(?:tag=)?(?:v\d[\w.+-]*|\d+\.\d[\w.+-]*|(?:main|master|trunk)(?=\s*(?:#|$)))(?=\s|$)/;

/** GitHub shows an action no variable that its workflow does not pass. */
const VARIABLES: Record<string, string[]> = {
  'action-input-parser': ['paused'],
  'action-agent-runner': ['budget', 'org_budget', 'paused'],
};

/** Moves the pins of every workflow here, whatever else has been edited, and shows the difference. */
export async function upgrade(flags: UpgradeFlags, host: Environment, log: Log): Promise<void> {
  const tree = await WorkingTree.at(flags.repo, host);
  const files = (await candidates(tree)).map((file) => ({ ...file, editor: new YamlEditor(file.path, file.text) }));
  const all = files.flatMap(({ editor }) => pinsIn(editor));
  const pins = flags.caller === undefined ? actionPins(all) : all.filter(({ path }) => path === ORG_WORKFLOW_PATH);
  if (pins.length === 0) throw new UserError(whyNothing(flags, files, all));

  const source =
    flags.caller === undefined ? await releaseFor(flags, pins, host, log) : parseSource('--caller', flags.caller);
  for (const pin of pins) move(pin, source);
  // Every file is worked out before any is written, so that a refusal leaves no mixture of releases.
  const changes = files
    .map(({ path, text, editor }) => ({ path, before: text, after: restamped(text, editor.result()) }))
    .filter(({ before, after }) => before !== after);

  const release = `${source.repository}@${source.named ?? source.ref}`;
  if (changes.length === 0) return log.info(`Nothing to change: the workflows are on ${release}.`);
  for (const { path, before, after } of changes) {
    log.info(`--- a/${path}\n+++ b/${path}\n${await diffOfTexts(tree.git, before, after)}`);
    if (!flags.dryRun) await replaceFile(tree, path, after);
  }
  for (const { path, after } of changes) {
    const workflow = readWorkflow({ path, text: after });
    // A workflow may use action-auth alone, to guard something else.
    if (workflow.uses.every(({ action }) => action === 'auth')) continue;
    for (const { state, text } of checkWorkflow(workflow)) if (state !== 'ok') log.warn(text);
  }
  const count = changes.length === 1 ? '1 workflow' : `${changes.length} workflows`;
  log.info(
    flags.dryRun
      ? `Nothing was written. Without --dry-run, this moves ${count} to ${release}.`
      : `Moved ${count} to ${release}. Read the upgrade steps in that release's CHANGELOG.md, then commit and push.`,
  );
}

/** With every byte, since they are written back: a BOM stays, and what is not UTF-8 is refused. */
async function candidates(tree: WorkingTree): Promise<WorkflowText[]> {
  const files: WorkflowText[] = [];
  for (const path of await workflowPaths(tree)) {
    const bytes = (await tree.bytes(path)) ?? Buffer.alloc(0);
    const text = bytes.toString();
    if (!MENTION.test(text.replaceAll('\0', ''))) continue;
    if (text.includes('\0') || !bytes.equals(Buffer.from(text)))
      throw new UserError(`${path} is not in UTF-8. Save it as UTF-8, and run this again.`);
    files.push({ path, text });
  }
  return files;
}

function pinsIn(editor: YamlEditor): Pin[] {
  const owners = editor
    .maps(null, 'jobs')
    .flatMap((job) => [job, ...editor.maps(job, 'steps')].map((owner) => ({ job, owner })));
  return owners.flatMap(({ job, owner }) => {
    const uses = editor.scalar(owner, 'uses');
    const [, repository, path, ref] = USES.exec(String(uses?.value).trim()) ?? [];
    return uses && repository && path && ref ? [{ editor, job, owner, uses, repository, path, ref }] : [];
  });
}

/** Somebody else's repository may hold an `action-auth` too. Ours is the one that the parser or the runner is from. */
function actionPins(all: Pin[]): Pin[] {
  const actions = all.filter(({ path }) => ACTION.test(path));
  const ours = actions
    .filter(({ path }) => /parser|runner/.test(path))
    .map(({ repository }) => repository.toLowerCase());
  return actions.filter(({ repository }) => ours.includes(repository.toLowerCase()));
}

function whyNothing({ caller }: UpgradeFlags, files: WorkflowText[], all: Pin[]): string {
  const original = files.find(({ text }) => isOriginal(text));
  if (original)
    return `${original.path} uses the Python version's actions. To move it over, run init without --upgrade.`;
  if (caller !== undefined)
    return "No workflow here calls an organisation's. To move the actions' pins, give --source.";
  const called = all.find(({ path }) => path === ORG_WORKFLOW_PATH);
  if (!called) return 'No workflow in .github/workflows uses these actions from a repository. To write one, run init.';
  return (
    `This repository calls the workflow of ${called.repository}@${called.ref}, which holds the pins. Run this there. ` +
    `To call another version of it, give --caller ${called.repository}@REF.`
  );
}

/** A name that GitHub does not know would break every run, so here it is an error. */
async function releaseFor({ source }: UpgradeFlags, pins: Pin[], host: Environment, log: Log): Promise<RepositoryRef> {
  if (source !== undefined) return commitOf(parseSource('--source', source), host, log);
  const [repository = '', ...others] = new Set(pins.map((pin) => pin.repository.toLowerCase()));
  if (others.length > 0)
    throw new UserError(`The actions come from ${repository} and ${others.join(' and ')}. Choose with --source.`);
  return commitOf(await latestRelease(pins[0]?.repository ?? '', host, log), host, log);
}

function move({ editor, job, owner, uses, path, ref }: Pin, source: RepositoryRef): void {
  editor.replace(uses, `${source.repository}/${path}@${source.ref}`, (comment) => {
    const name = source.named ? `# ${source.named}` : '';
    const rest = (isCommit(ref) ? comment.replace(RELEASE_COMMENT, '') : comment).trimStart();
    return [name, rest && !rest.startsWith('#') ? `# ${rest}` : rest].filter(Boolean).join(' ');
  });

  const variables = VARIABLES[path]?.map((input) => [input, `\${{ vars.STRANDS_${input.toUpperCase()} }}`]);
  const inputs = editor.map(owner, 'with');
  if (variables && inputs) editor.add(inputs, Object.fromEntries(variables));
  else if (variables) editor.add(owner, { with: Object.fromEntries(variables) });

  const permissions = editor.map(job, 'permissions');
  if (path === 'action-auth' && permissions && inputs?.has('issue-id'))
    editor.add(permissions, { contents: 'read', 'pull-requests': 'read' });
}
