export const ORG_SECRETS = {
  'GET /repos/{owner}/{repo}/actions/organization-secrets': {
    scope: 'secrets:read',
    serve: ({ repo: { orgSecrets = [] }, page }) => ({
      total_count: orgSecrets.length,
      secrets: page(orgSecrets).map((name) => ({ name })),
    }),
  },
};
