import { statusOf } from '../errors.ts';
import { type GitHubClient, repoParams } from './client.ts';

/** How many people and teams can approve a job that waits on an environment. Null if there is no such environment. */
export async function requiredReviewers(
  client: GitHubClient,
  repository: string,
  name: string,
): Promise<number | null> {
  try {
    const { data } = await client.rest.repos.getEnvironment({ ...repoParams(repository), environment_name: name });
    const rule = data.protection_rules?.find(({ type }) => type === 'required_reviewers');
    return rule && 'reviewers' in rule ? (rule.reviewers?.length ?? 0) : 0;
  } catch (error) {
    if (statusOf(error) === 404) return null;
    throw error;
  }
}
