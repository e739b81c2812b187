import { MANUAL_APPROVAL } from '../../authorize/gate.ts';
import type { Environment } from '../../environment.ts';
import { messageOf, statusOf } from '../../errors.ts';
import { repositoryName } from '../../git/remote.ts';
import { createReader } from '../../github/api-reader.ts';
import { type GitHubClient, repoParams } from '../../github/client.ts';
import { requiredReviewers } from '../../github/environments.ts';
import type { Log } from '../../log.ts';
import { type Diagnosis, ok, problem, unchecked, warning } from '../diagnosis.ts';
import { allowPullRequests, requireMyApproval } from '../settings-commands.ts';
import { clientOfUser, tokenOfUser } from '../user-client.ts';
import { useOf, type WorkflowFile } from '../workflow-file.ts';
import type { WorkingTree } from '../working-tree.ts';

const AUTO_APPROVE = 'auto-approve';
/** Nothing, or an expression that can give the job's own token. */
const JOBS_TOKEN = /^$|\b(github\.token|secrets\.github_token)\b/i;
const SIGN_IN = 'export GH_TOKEN=$(gh auth token)';
export const NO_WORKFLOW = unchecked('It takes a workflow that can be read.');

/** The repository as GitHub has it. */
export interface Hosted {
  client: GitHubClient;
  repository: string;
  defaultBranch: string;
  isPrivate: boolean;
  inOrganisation: boolean;
}

export type SettingsCheck = (hosted: Hosted, workflows: WorkflowFile[]) => Promise<Diagnosis[]>;

/** The repository on GitHub, or why it cannot be asked. */
export async function findOnGitHub(tree: WorkingTree, host: Environment, log: Log): Promise<Hosted | string> {
  const name = await repositoryName(tree.git, host);
  if (!name) return 'This checkout has no origin on GitHub. Add one, or set GH_REPO to OWNER/NAME.';
  if (!tokenOfUser(host)) return `It takes a token of the repository's admin. Run: ${SIGN_IN}`;
  const client = clientOfUser(host, log);
  try {
    const { data } = await client.rest.repos.get(repoParams(name));
    const inOrganisation = data.owner.type === 'Organization';
    return {
      client,
      repository: data.full_name,
      defaultBranch: data.default_branch,
      isPrivate: data.private,
      inOrganisation,
    };
  } catch (error) {
    if (statusOf(error) === 401) return `GitHub does not accept the token. Run: ${SIGN_IN}`;
    return statusOf(error) === 404
      ? `GitHub does not show ${name} to this token.`
      : `GitHub could not be asked: ${messageOf(error)}`;
  }
}

export const checkPublished: SettingsCheck = async ({ client, repository, defaultBranch }, workflows) => {
  if (workflows.length === 0) return [NO_WORKFLOW];
  const reader = createReader({ client, repository });
  const head = await reader.branchHead(defaultBranch);
  const lines = (text: string) => text.replaceAll('\r\n', '\n');
  return Promise.all(
    workflows.map(async ({ path, text }) => {
      const published = head && (await reader.file(head, path));
      if (!published)
        return problem(
          `${path} is not on ${defaultBranch}, and comments start only workflows that are. Push it there.`,
        );
      if (lines(published) === lines(text)) return ok(`${path} is on ${defaultBranch}.`);
      return warning(`${path} differs from the one on ${defaultBranch}, which is the one that runs. Push or pull.`);
    }),
  );
};

export const checkApproval: SettingsCheck = async ({ client, repository, isPrivate }) => {
  const [manual, automatic] = await Promise.all(
    [MANUAL_APPROVAL, AUTO_APPROVE].map((name) => requiredReviewers(client, repository, name)),
  );
  const open = `${MANUAL_APPROVAL} has no required reviewers, so an outsider's command is refused.`;
  const fix = `Run:\n${requireMyApproval(repository)}`;
  return [
    manual
      ? ok(`${MANUAL_APPROVAL} has required reviewers.`)
      : isPrivate
        ? warning(`${open} Private repositories on most plans cannot have them. If yours can: ${fix}`)
        : problem(`${open} ${fix}`),
    ...(automatic
      ? [
          warning(
            `${AUTO_APPROVE} has required reviewers, so the team's commands wait too. Remove them under Settings > Environments.`,
          ),
        ]
      : []),
  ];
};

export const checkPullRequests: SettingsCheck = async ({ client, repository }, workflows) => {
  const finalizers = workflows.flatMap((workflow) => useOf(workflow, 'finalize') ?? []);
  if (finalizers.length > 0 && finalizers.every(({ step }) => !JOBS_TOKEN.test(step.with.github_token ?? '')))
    return [ok('Finalize opens them with a token of its own.')];
  const { data } = await client.rest.actions.getGithubActionsDefaultWorkflowPermissionsRepository(
    repoParams(repository),
  );
  if (data.can_approve_pull_request_reviews) return [ok('Actions may open pull requests.')];
  return [
    problem(
      `Actions may not open pull requests. The organisation must allow it too, and the setting also lets workflows approve them. Use an App (init --app), or run: ${allowPullRequests(`repos/${repository}`)}`,
    ),
  ];
};

/** Runs a check of GitHub's settings, which are unchecked if GitHub does not show them. */
export async function askGitHub(
  check: SettingsCheck,
  hosted: Hosted | string,
  workflows: WorkflowFile[],
): Promise<Diagnosis[]> {
  if (typeof hosted === 'string') return [unchecked(hosted)];
  try {
    return await check(hosted, workflows);
  } catch (error) {
    if (statusOf(error) === undefined) throw error;
    const denied = [403, 404].includes(statusOf(error) ?? 0);
    return [
      unchecked(
        denied
          ? "GitHub does not show this to the token. Use one of the repository's admin."
          : `GitHub could not be asked: ${messageOf(error)}`,
      ),
    ];
  }
}
