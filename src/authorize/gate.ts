import { messageOf, UserError } from '../errors.ts';
import { type GitHubClient, repoParams, statusOf } from '../github/client.ts';

export const MANUAL_APPROVAL = 'manual-approval';

const ADD_REVIEWERS =
  `To let maintainers approve such runs, give it required reviewers under Settings > Environments > ${MANUAL_APPROVAL} ` +
  '(private repositories on most plans cannot have them).';

/** GitHub creates an environment that a job names, with no protection, and lets that job straight through. */
export async function requireReviewers(client: GitHubClient, repository: string, reason: string): Promise<void> {
  const problem = await problemWithGate(client, repository);
  if (!problem) return;
  throw new UserError(`${reason} The run needs approval, but ${problem} A maintainer can give the command instead.`);
}

async function problemWithGate(client: GitHubClient, repository: string): Promise<string | null> {
  const gate = `the environment ${MANUAL_APPROVAL}`;
  try {
    const request = { ...repoParams(repository), environment_name: MANUAL_APPROVAL };
    const { protection_rules: rules = [] } = (await client.rest.repos.getEnvironment(request)).data;
    const guarded = rules.some(
      (rule) => rule.type === 'required_reviewers' && 'reviewers' in rule && rule.reviewers?.length,
    );
    return guarded ? null : `${gate} has no required reviewers. ${ADD_REVIEWERS}`;
  } catch (error) {
    if (statusOf(error) === 404) return `${gate} does not exist. ${ADD_REVIEWERS}`;
    const fix = statusOf(error) === 403 ? 'Give this job the permission "actions: read".' : 'Run the workflow again.';
    return `GitHub did not show whether ${gate} has required reviewers (${messageOf(error)}). ${fix}`;
  }
}
