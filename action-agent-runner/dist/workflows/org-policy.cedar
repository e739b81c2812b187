// Rules for every repository of the organisation, which no repository's policy can replace.
// Runs read the organisation variable STRANDS_ORG_POLICY, not this file: set the variable again after each change.
//
// Try a change with "strands-command policy check" and "strands-command policy explain --org-policy". An example:

// @id("no_workflows")
// @description("Commits that change .github/workflows/ are not pushed.")
// forbid (principal, action == Box::Action::"git:push", resource)
// when { context.input.path like ".github/workflows*" };
