import { parseModelSpec } from '../../agent/models/spec.ts';
import { type Diagnosis, ok, problem, unchecked, warning } from '../diagnosis.ts';
import { isCommit } from '../init/source.ts';
import { DEFAULT_RUNNER, pythonOn, UBUNTU_26, WITHOUT_BOX } from '../runner-image.ts';
import { ACTIONS, eventsOf, type Use, useOf, type WorkflowFile } from '../workflow-file.ts';

const WRITE_SCOPES = ['contents: write', 'issues: write', 'pull-requests: write'];

/** What each action cannot work without. */
const SCOPES: Record<string, string[]> = {
  'input-parser': ['contents: read', 'issues: write', 'pull-requests: write'],
  'agent-runner': ['contents: read', 'issues: read', 'pull-requests: read'],
  finalize: WRITE_SCOPES,
};

export function checkWorkflow(workflow: WorkflowFile, isPrivate = false): Diagnosis[] {
  const { path, content, uses } = workflow;
  if (uses.length === 0) {
    const callers = Object.entries(content.jobs).filter(([, job]) => job.uses?.includes('strands-command'));
    return callers.flatMap(([jobName, job]) => [
      ...lacking(workflow, { jobName, job }, WRITE_SCOPES).map((text) => problem(`${path}: ${text}`)),
      unchecked(`${path} calls ${job.uses}. Run doctor in that repository too.`),
    ]);
  }
  const diagnoses = [
    ...chain(workflow),
    ...versions(uses),
    ...uses.flatMap((use) => permissions(workflow, use)),
    ...pinning(workflow, isPrivate),
    ...runner(workflow),
    ...image(workflow),
  ];
  return diagnoses.length === 0
    ? [ok(path)]
    : diagnoses.map(({ state, text }) => ({ state, text: `${path}: ${text}` }));
}

function chain(workflow: WorkflowFile): Diagnosis[] {
  const [auth, parser, run, finalize] = ACTIONS.map((action) => useOf(workflow, action));
  const fix = 'strands-command init writes a whole workflow to compare with.';
  const commented = /issue_comment|review_comment|workflow_call/.test(JSON.stringify(workflow.content.on));
  return when(
    [!parser, problem(`no step uses action-input-parser. ${fix}`)],
    [!run, problem(`no step uses action-agent-runner. ${fix}`)],
    [
      !finalize && !(run && writesItself(run)),
      problem(`no step uses action-finalize, so nothing is delivered. ${fix}`),
    ],
    [commented && !auth, problem(`no step uses action-auth, so anybody's comment starts an agent. ${fix}`)],
    [
      auth &&
        parser &&
        !Object.values(workflow.content.jobs).some(({ environment = '' }) =>
          JSON.stringify(environment).includes('outputs'),
        ),
      problem("no job waits for approval. Set the parser job's environment to the approval-env output of action-auth."),
    ],
    [
      finalize && !finalize.job.if?.includes('always()'),
      warning(
        `the job ${finalize?.jobName} is skipped after a failure, which loses the work and leaves the label. Give it "if: always()".`,
      ),
    ],
    [
      finalize && !finalize.step.with.task_digest,
      (parser?.step.with.org_policy ? problem : warning)(
        "action-finalize gets no task_digest. Pass the parser's output as a job output.",
      ),
    ],
  );
}

function versions(uses: Use[]): Diagnosis[] {
  if (uses.some(({ step }) => step.uses.startsWith('OWNER/REPO/'))) {
    return [problem('OWNER/REPO@REF is a placeholder. Put the repository and release of the actions in its place.')];
  }
  const refs = [...new Set(uses.map(({ ref }) => ref).filter(Boolean))];
  return when(
    [refs.length > 1, problem(`the actions come from different releases (${refs.join(', ')}). Use one for all.`)],
    [
      refs.length === 1 && !refs.every(isCommit),
      warning(`the actions follow ${refs[0]}, which can be moved. Pin them to a commit.`),
    ],
  );
}

function permissions(workflow: WorkflowFile, use: Use): Diagnosis[] {
  const isRunner = use.action === 'agent-runner';
  const needed = [
    ...(isRunner && writesItself(use) ? WRITE_SCOPES : scopesOf(workflow, use)),
    ...(isRunner && use.step.with.aws_role_arn ? ['id-token: write'] : []),
  ];
  const excess = isRunner && !writesItself(use) ? WRITE_SCOPES.filter((scope) => grants(workflow, use, scope)) : [];
  return [
    ...lacking(workflow, use, needed).map(problem),
    ...when([
      excess.length > 0,
      warning(`the agent's job ${use.jobName} has ${excess.join(', ')}. It needs only read.`),
    ]),
  ];
}

/** A parser that only starts runs on the repository posts on no pull request. */
function scopesOf(workflow: WorkflowFile, { action, step }: Use): string[] {
  const events = eventsOf(workflow);
  const isScheduled =
    events.includes('schedule') && events.every((name) => /^(schedule|workflow_dispatch)$/.test(name));
  const needsNoItem = action === 'input-parser' && isScheduled && !step.with.issue_id;
  return needsNoItem ? ['contents: read', 'issues: write', 'pull-requests: read'] : (SCOPES[action] ?? []);
}

function runner(workflow: WorkflowFile): Diagnosis[] {
  const use = useOf(workflow, 'agent-runner');
  if (!use) return [];
  const { model = '', aws_role_arn: role } = use.step.with;
  const provider = model.includes('${{') ? undefined : parseModelSpec(`${workflow.path}: model`, model).provider;
  const key = provider === 'bedrock' ? 'AWS_BEARER_TOKEN_BEDROCK' : `${provider?.toUpperCase()}_API_KEY`;
  // The key may also be set for the whole job or workflow. A server of one's own may need none.
  const reachable = (provider === 'bedrock' && role) || new RegExp(`\\b(${key}|OPENAI_BASE_URL):`).test(workflow.text);
  return when(
    [
      !('paused' in use.step.with),
      warning('STRANDS_PAUSED and the budget variables do not reach it. strands-command init --upgrade adds them.'),
    ],
    [provider === 'script', problem('a scripted model is for the command line only. Name a real one.')],
    [
      provider && provider !== 'script' && !reachable,
      problem(
        `the runner has no way to its model. Set ${provider === 'bedrock' ? 'aws_role_arn, or ' : ''}${key} in the step's env.`,
      ),
    ],
  );
}

/** Anybody may read a public repository's pull requests. */
function pinning(workflow: WorkflowFile, isPrivate: boolean): Diagnosis[] {
  const auth = useOf(workflow, 'auth');
  if (!auth?.step.with['issue-id']) return [];
  return lacking(workflow, auth, ['contents: read', 'pull-requests: read']).map((text) =>
    isPrivate ? problem(text) : warning(`${text} A private repository needs that.`),
  );
}

function image(workflow: WorkflowFile): Diagnosis[] {
  const use = useOf(workflow, 'agent-runner');
  if (!use) return [];
  const labels = JSON.stringify(use.job['runs-on'] ?? '');
  const setup = (name: string) => use.job.steps.find(({ uses }) => uses.includes(`/setup-${name}@`));
  const python = setup('python')?.with['python-version'] ?? '';
  const rubyRelease = /setup-ruby@\S+ +# v1\.(\d+)|setup-ruby@v1\.(\d+)/.exec(workflow.text)?.slice(1).join('');
  return when(
    [WITHOUT_BOX.test(labels), problem(`the box cannot start where ${use.jobName} runs. Use ${DEFAULT_RUNNER}.`)],
    [
      /ubuntu-latest/i.test(labels),
      warning(`the job ${use.jobName} runs on ubuntu-latest, which moves. Name an image, such as ${DEFAULT_RUNNER}.`),
    ],
    [
      pythonOn(labels, python) !== python,
      problem(`there is no Python ${python} for ${labels}. The nearest is ${pythonOn(labels, python)}.`),
    ],
    [
      setup('ruby') && UBUNTU_26.test(labels) && Number(rubyRelease) < 314,
      problem('this setup-ruby does not know Ubuntu 26.04. Use v1.314.0 or later.'),
    ],
  );
}

function lacking(workflow: WorkflowFile, use: Pick<Use, 'job' | 'jobName'>, scopes: string[]): string[] {
  const missing = scopes.filter((scope) => !grants(workflow, use, scope));
  return missing.length === 0 ? [] : [`the job ${use.jobName} lacks permissions. Add ${missing.join(', ')}.`];
}

function grants({ content }: WorkflowFile, { job }: Pick<Use, 'job'>, scope: string): boolean {
  const [name = '', level] = scope.split(': ');
  // With no permissions key, a token's scopes depend on a setting. By default it can read the contents.
  const given = job.permissions ?? content.permissions ?? { contents: 'read' };
  const granted = typeof given === 'string' ? given.replace('-all', '') : given[name];
  return granted === 'write' || granted === level;
}

function writesItself({ step }: Use): boolean {
  return step.with.write_permission?.toLowerCase() === 'true';
}

function when(...cases: [condition: unknown, diagnosis: Diagnosis][]): Diagnosis[] {
  return cases.flatMap(([condition, diagnosis]) => (condition ? [diagnosis] : []));
}
