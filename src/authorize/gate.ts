import { messageOf, statusOf, UserError } from '../errors.ts';
import type { GitHubClient } from '../github/client.ts';
import { requiredReviewers } from '../github/environments.ts';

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
    const count = await requiredReviewers(client, repository, MANUAL_APPROVAL);
    return count
      ? null
      : `${gate} ${count === null ? 'does not exist' : 'has no required reviewers'}. ${ADD_REVIEWERS}`;
  } catch (error) {
    const fix = statusOf(error) === 403 ? 'Give this job the permission "actions: read".' : 'Run the workflow again.';
    return `GitHub did not show whether ${gate} has required reviewers (${messageOf(error)}). ${fix}`;
  }
}
