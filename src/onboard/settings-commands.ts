import { MANUAL_APPROVAL } from '../authorize/gate.ts';

// Commands that init prints as steps, and doctor as fixes.

/** `scope` is `repos/OWNER/NAME` or `orgs/OWNER`. */
export function allowPullRequests(scope: string): string {
  return `gh api --method PUT "${scope}/actions/permissions/workflow" -F can_approve_pull_request_reviews=true`;
}

export function requireMyApproval(repository: string): string {
  return (
    `gh api --method PUT "repos/${repository}/environments/${MANUAL_APPROVAL}" ` +
    `-f 'reviewers[][type]=User' -F "reviewers[][id]=$(gh api user --jq .id)"`
  );
}
