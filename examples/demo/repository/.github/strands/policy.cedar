@id("billing_is_private")
@description("Billing records are not for agents.")
forbid (principal, action == Box::Action::"fs:read", resource)
when { context.input has repo_path && context.input.repo_path like "billing/*" };
