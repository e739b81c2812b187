// These are the only rules: whatever none of them permits is denied.

@id("model_connect")
permit (principal, action == Box::Action::"net:connect", resource)
when { context.input.port == 443 }
when { context.input.host == "bedrock-runtime.us-west-2.amazonaws.com" };

@id("model_request")
permit (principal, action == Box::Action::"http:request", resource)
when { context.input.method == "POST" && context.input.path like "/model/*" }
when { context.input.host == "bedrock-runtime.us-west-2.amazonaws.com" };

// bash and the everyday commands. Any other program would be a shell:spawn.
@id("shell_commands")
permit (principal, action == Box::Action::"shell:exec", resource);

// Only a path in the workspace has a repo_path.
@id("project_read")
permit (principal, action == Box::Action::"fs:read", resource)
when { context.input has repo_path };

@id("no_env")
@description("The project keeps its credentials in .env, so you may not read it.")
forbid (principal, action == Box::Action::"fs:read", resource)
when { context.input has repo_path && context.input.repo_path == ".env" };

@id("no_deletes")
@description("You may look at this project, but not remove anything from it.")
forbid (principal, action == Box::Action::"fs:delete", resource);
