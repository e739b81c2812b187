import { MANUAL_APPROVAL } from '../authorize/gate.ts';

// Commands that init prints as steps, and doctor as fixes.

export const TEAM_VARIABLE = 'STRANDS_TEAM';
export const ORG_POLICY = 'STRANDS_ORG_POLICY';

/** `scope` is `repos/OWNER/NAME` or `orgs/OWNER`. */
export function allowPullRequests(scope: string): string {
  return `gh api --method PUT "${scope}/actions/permissions/workflow" -F can_approve_pull_request_reviews=true`;
}

/** The PUT replaces an environment's rules, so it is sent only if there are none. */
export function requireMyApproval(repository: string): string {
  const environments = `repos/${repository}/environments`;
  const rules = `.environments[] | select(.name | ascii_downcase == "${MANUAL_APPROVAL}") | .protection_rules[]?.type`;
  return [
    `rules=$(gh api --paginate "${environments}" --jq '${rules}') &&`,
    `  if [ -n "$rules" ]; then echo "${MANUAL_APPROVAL} keeps its rules. Change them under Settings > Environments."`,
    `  else gh api --method PUT "${environments}/${MANUAL_APPROVAL}" -f 'reviewers[][type]=User' -F "reviewers[][id]=$(gh api user --jq .id)"; fi`,
  ].join('\n');
}

export function listTeam(repository: string): string {
  const writers = `gh api --paginate "repos/${repository}/collaborators" --jq '.[] | select(.permissions.push) | .login'`;
  return `team=$(${writers}) && gh variable set ${TEAM_VARIABLE} --repo "${repository}" --body "$(echo "$team" | xargs)"`;
}
