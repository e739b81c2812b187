import { basename, join } from 'node:path';
import { DEFAULT_MODEL, parseModelSpec } from '../../agent/models/spec.ts';
import { assetPath } from '../../assets.ts';
import { DEFAULT_REGION } from '../../aws/names.ts';
import { DEFAULT_RUNNER } from '../runner-image.ts';
import { allowPullRequests, listTeam, ORG_POLICY, requireMyApproval, TEAM_VARIABLE } from '../settings-commands.ts';
import { APP_ID, APP_KEY, type InitChoices } from './choices.ts';
import type { RepositoryRef } from './source.ts';
import { ORG_WORKFLOW_PATH } from './workflow.ts';

export const ORG_POLICY_PATH = '.github/strands/org-policy.cedar';

/** An organisation's workflow: `host` is the repository that holds it, and a `caller` only uses it. */
export type Org = RepositoryRef & ({ part: 'caller' } | { part: 'host'; fullRef: string });

interface WrittenFiles {
  root: string;
  /** `owner/name`, if the checkout shows it. */
  repository: string | undefined;
  files: string[];
}

interface NewInstallation extends WrittenFiles {
  org: Org | undefined;
  choices: InitChoices;
}

/** A comment, and the commands that it explains. */
type ShellStep = [comment: string, ...commands: string[]];

/** A repository's secret also hides its organisation's of the same name, which other workflows may be using. */
const ASKING: ShellStep = [
  'Have the later steps ask before they replace a secret or a variable.',
  `agree() { printf '%s [y/N] ' "$1"; read -r answer; [ "$answer" = y ]; }`,
  'may_set() {',
  '  own=$(gh api --paginate "$1/actions/$2" --jq ".$2 | .[].name") || return',
  '  shared=$(gh api --paginate "$1/actions/organization-$2" --jq ".$2 | .[].name" 2>/dev/null || true)',
  `  ! printf '%s\\n' "$own" "$shared" | grep -qx "$3" || agree "$3 is set, and other workflows may use it. Replace it?"`,
  '}',
];

const TRY_IT: ShellStep = [
  'Try the real jobs. The answer comes on this new issue in about two minutes; close it afterwards.',
  'issue=$(gh issue create --repo "$repo" --title "Try strands-command" --body "A place for its first command.")',
  `gh issue comment "$issue" --body '/strands doctor'`,
];

/** What is left to do, as a shell script. It needs gh and, with a role, the AWS CLI, both signed in. */
export function nextSteps(setup: NewInstallation): string {
  const { org, choices } = setup;
  const host = org?.part === 'host' ? org : undefined;
  return script([
    start(setup),
    ASKING,
    ...(host ? [orgScopeStep()] : []),
    ...(org?.part === 'caller' ? [] : credentialSteps(setup, host)),
    ...pullRequestSteps(choices, host),
    approvalStep(),
    [
      'List who can write, so that their commands on one issue wait for each other. Repeat it when the team changes.',
      `may_set "repos/$repo" variables ${TEAM_VARIABLE} &&`,
      `  ${listTeam('$repo')}`,
    ],
    publishStep(setup, 'Add strands-command'),
    ...(host ? orgSteps(host, choices) : []),
    TRY_IT,
  ]);
}

/** A workflow that was moved over keeps its role, its secrets and its settings. */
export function stepsAfterMove(place: WrittenFiles): string {
  return script([
    start(place),
    firstCallStep(DEFAULT_MODEL, DEFAULT_REGION),
    approvalStep(),
    publishStep(place, 'Move to the TypeScript strands-command'),
    TRY_IT,
  ]);
}

export function stepsAfterAgent({ root, files }: Omit<WrittenFiles, 'repository'>, name: string): string {
  return script([['Start in the repository.', `cd ${quoted(root)}`], publishStep({ files }, `Add the ${name} agent`)]);
}

function script(steps: ShellStep[]): string {
  const numbered = steps.map(
    ([comment, ...commands], index) =>
      `# ${index + 1}. ${comment.replaceAll('\n', '\n#    ')}\n${commands.join('\n')}\n`,
  );
  return `\nThe remaining steps, to paste into a shell one at a time:\n\n${numbered.join('\n')}`;
}

function start({ root, repository }: WrittenFiles): ShellStep {
  const name = repository ?? '$(gh repo view --json nameWithOwner --jq .nameWithOwner)';
  return ['Start in the repository.', `cd ${quoted(root)}`, `repo=${name}`];
}

function orgScopeStep(): ShellStep {
  return [
    "Let gh change the organisation's settings, which takes one of its owners.\n" +
      'On the Free plan, its secrets and variables do not reach private repositories: doctor says which to set in each.',
    'gh auth refresh --scopes admin:org',
  ];
}

function credentialSteps(
  { root, repository, choices }: NewInstallation,
  host: (Org & { part: 'host' }) | undefined,
): ShellStep[] {
  const { model, aws, region, modelKey, app } = choices;
  const owner = host && ownerOf(host);
  const [scope, where] = owner
    ? [`orgs/${owner}`, `--org ${owner} --visibility all`]
    : ['"repos/$repo"', '--repo "$repo"'];
  const set = (kind: 'secret' | 'variable', name: string, value = '') =>
    `may_set ${scope} ${kind}s ${name} && gh ${kind} set ${name} ${where} ${value}`.trimEnd();
  const name = `strands-command-${owner ?? repository ?? basename(root)}`.replace(/[^A-Za-z\d]+/g, '-').slice(0, 128);
  const stack = `--stack-name ${name} --region ${region}`;
  const trusted = host
    ? `Repository="${owner}/*" Workflows=${host.repository}/${ORG_WORKFLOW_PATH}@${host.fullRef}`
    : 'Repository="$repo"';
  const steps: ShellStep[] = [];
  if (aws) {
    steps.push(
      [
        'Create the role, the bucket and the secret. An account has one OIDC provider for GitHub, so look for it first.',
        'provider=$(aws iam list-open-id-connect-providers --output text | grep -q token.actions.githubusercontent.com && echo false || echo true)',
        `aws cloudformation deploy ${stack} --capabilities CAPABILITY_IAM \\`,
        `  --template-file ${quoted(join(assetPath('workflows'), 'cloudformation.yaml'))} \\`,
        `  --parameter-overrides ${trusted} CreateOidcProvider="$provider"`,
      ],
      [
        'Tell GitHub their names. If one is in use, keep it, and choose another name here and in the workflow.',
        `output() { aws cloudformation describe-stacks ${stack} --query "Stacks[0].Outputs[?OutputKey=='$1'].OutputValue" --output text; }`,
        set('secret', 'AWS_ROLE_ARN', '--body "$(output RoleArn)"'),
        set('secret', 'AWS_SECRETS_MANAGER_SECRET_ID', '--body "$(output SecretArn)"'),
      ],
    );
  }
  if (parseModelSpec('The model', model).provider === 'bedrock') steps.push(firstCallStep(model, region));
  if (modelKey) steps.push(['Store the key of the model. gh asks for it.', set('secret', modelKey)]);
  if (app) {
    steps.push([
      'Install a GitHub App that may write contents, issues and pull requests. Store its client id, and its key from app.pem.',
      set('variable', APP_ID),
      set('secret', APP_KEY, '< app.pem'),
    ]);
  }
  if (host) steps.push(['Set the rules for every repository.', set('variable', ORG_POLICY, `< ${ORG_POLICY_PATH}`)]);
  return steps;
}

function firstCallStep(model: string, region: string): ShellStep {
  return [
    "Call the model once as an admin. An account's first call subscribes to it, and accepts its provider's terms.\n" +
      "If the answer asks for use case details, give them in the Bedrock console's model catalog, and call again.",
    `aws bedrock-runtime converse --region ${region} --model-id ${model} --inference-config maxTokens=16 \\`,
    `  --messages '[{"role": "user", "content": [{"text": "Say OK."}]}]'`,
  ];
}

/** An App opens pull requests without the setting. */
function pullRequestSteps({ app }: InitChoices, host: Org | undefined): ShellStep[] {
  if (app) return [];
  const everywhere = (owner: string) =>
    `agree "Allow it for the workflows of all of ${owner}'s repositories?" && ${allowPullRequests(`orgs/${owner}`)}`;
  return [
    [
      'Let Actions open pull requests. The same setting lets any workflow approve them, which can count as a review.\n' +
        'To avoid that, skip this step: run init with --app, or open each pull request from the link that you get.',
      ...(host ? [everywhere(ownerOf(host))] : []),
      allowPullRequests('repos/$repo'),
    ],
  ];
}

function approvalStep(): ShellStep {
  return [
    'Let outsiders ask, with your approval. Skip this to refuse them, as most private repositories must.',
    requireMyApproval('$repo'),
  ];
}

function publishStep({ files }: Pick<WrittenFiles, 'files'>, subject: string): ShellStep {
  const paths = files.map(quoted).join(' ');
  return [
    'Put the files on the default branch, and check the settings.',
    `git add ${paths}`,
    `git commit --message "${subject}" ${paths}`,
    'git push',
    'GH_TOKEN=$(gh auth token) strands-command doctor',
  ];
}

function orgSteps({ repository, ref }: RepositoryRef, { model, aws, app, runner }: InitChoices): ShellStep[] {
  const flags = [
    ...(model === DEFAULT_MODEL ? [] : [`--model ${model}`]),
    aws ? '--aws' : '--no-aws',
    ...(app ? ['--app'] : []),
    ...(runner === DEFAULT_RUNNER ? [] : [`--runner ${runner}`]),
  ];
  return [
    [
      'If this repository is private, let the others call its workflow.',
      `gh api --method PUT "repos/${repository}/actions/permissions/access" -f access_level=organization`,
    ],
    [
      'In each other repository, write its caller.',
      `strands-command init --caller ${repository}@${ref} ${flags.join(' ')} --yes`,
    ],
  ];
}

function ownerOf({ repository }: RepositoryRef): string {
  return repository.replace(/\/.*/, '');
}

function quoted(text: string): string {
  return /^[\w/.@+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
