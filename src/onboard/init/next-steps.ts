import { basename, join } from 'node:path';
import { DEFAULT_MODEL } from '../../agent/models/spec.ts';
import { assetPath } from '../../assets.ts';
import { allowPullRequests, requireMyApproval } from '../settings-commands.ts';
import { APP_ID, APP_KEY, type Choices } from './choices.ts';
import type { Source } from './source.ts';

export const ORG_POLICY_PATH = '.github/strands/org-policy.cedar';

export interface Setup {
  root: string;
  /** `owner/name`, if the checkout shows it. */
  repository: string | undefined;
  /** The organisation's workflow: `host` is the repository that holds it, and a `caller` only uses it. */
  org: (Source & { part: 'host' | 'caller' }) | undefined;
  choices: Choices;
  files: string[];
}

/** A comment, and the commands that it explains. */
type Step = [comment: string, ...commands: string[]];

/** What is left to do, as a shell script. It needs gh and, with a role, the AWS CLI, both signed in. */
export function nextSteps(setup: Setup): string {
  const { root, repository, org, choices, files } = setup;
  const here = repository ? `repo=${repository}` : 'repo=$(gh repo view --json nameWithOwner --jq .nameWithOwner)';
  const owner = org?.repository.split('/')[0];
  const steps: Step[] = [
    ['Start in the repository.', `cd ${quoted(root)}`, here],
    ...(org?.part === 'caller' ? [] : credentialSteps(setup, owner)),
    [
      'Let Actions open pull requests.',
      ...(org?.part === 'host' ? [allowPullRequests(`orgs/${owner}`)] : []),
      allowPullRequests('repos/$repo'),
    ],
    [
      'Let outsiders ask, with your approval. Skip this to refuse them, as most private repositories must.',
      requireMyApproval('$repo'),
    ],
    [
      'Put the files on the default branch, and check the result.',
      `git add ${files.join(' ')}`,
      `git commit --message "Add strands-command" ${files.join(' ')}`,
      'git push',
      'GH_TOKEN=$(gh auth token) strands-command doctor',
    ],
    ...(org?.part === 'host' ? orgSteps(org, choices) : []),
  ];
  return steps
    .map(([comment, ...commands], index) => `# ${index + 1}. ${comment}\n${commands.join('\n')}\n`)
    .join('\n');
}

function credentialSteps({ root, repository, choices }: Setup, owner: string | undefined): Step[] {
  const { aws, region, modelKey, app } = choices;
  const where = owner ? `--org ${owner} --visibility all` : '--repo "$repo"';
  const name = `strands-command-${owner ?? repository ?? basename(root)}`.replace(/[^A-Za-z\d]+/g, '-').slice(0, 128);
  const stack = `--stack-name ${name} --region ${region}`;
  const steps: Step[] = [];
  if (aws) {
    steps.push(
      [
        'Create the role, the bucket and the secret. An account has one OIDC provider for GitHub, so look for it first.',
        'provider=$(aws iam list-open-id-connect-providers --output text | grep -q token.actions.githubusercontent.com && echo false || echo true)',
        `aws cloudformation deploy ${stack} --capabilities CAPABILITY_IAM \\`,
        `  --template-file ${quoted(join(assetPath('workflows'), 'cloudformation.yaml'))} \\`,
        `  --parameter-overrides Repository="${owner ? `${owner}/*` : '$repo'}" CreateOidcProvider="$provider"`,
      ],
      [
        'Tell GitHub their names.',
        `output() { aws cloudformation describe-stacks ${stack} --query "Stacks[0].Outputs[?OutputKey=='$1'].OutputValue" --output text; }`,
        `gh secret set AWS_ROLE_ARN ${where} --body "$(output RoleArn)"`,
        `gh secret set AWS_SECRETS_MANAGER_SECRET_ID ${where} --body "$(output SecretArn)"`,
      ],
    );
  }
  if (modelKey) steps.push(['Store the key of the model. gh asks for it.', `gh secret set ${modelKey} ${where}`]);
  if (app) {
    steps.push([
      'Install a GitHub App that may write contents, issues and pull requests. Store its client id, and its key from app.pem.',
      `gh variable set ${APP_ID} ${where}`,
      `gh secret set ${APP_KEY} ${where} < app.pem`,
    ]);
  }
  if (owner)
    steps.push([
      'Set the rules for every repository.',
      `gh variable set STRANDS_ORG_POLICY ${where} < ${ORG_POLICY_PATH}`,
    ]);
  return steps;
}

function orgSteps({ repository, ref }: Source, { model, aws, app }: Choices): Step[] {
  const flags = [
    ...(model === DEFAULT_MODEL ? [] : [`--model ${model}`]),
    aws ? '--aws' : '--no-aws',
    ...(app ? ['--app'] : []),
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

function quoted(text: string): string {
  return /^[\w/.@+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
