const BOX = (action) => `principal, action == Box::Action::"${action}", resource`;

/** Rules in Box's own vocabulary, under the names that its tutorial gives them. */
export const BOX_POLICY = `
@id("shell_commands") permit (${BOX('shell:exec')});

@id("project_read") permit (${BOX('fs:read')})
when { context.input.path == "~/widgets" || context.input.path like "~/widgets/*" };

@id("no_env") @description("Credentials live here.")
forbid (${BOX('fs:read')}) when { context.input.path == "~/widgets/.env" };

@id("no_deletes") forbid (${BOX('fs:delete')});

@id("by_address") forbid (${BOX('net:connect')})
when { context.input has ip && context.input.ip like "198.51.100.*" };

@id("no_stores") forbid (${BOX('shell:spawn')})
when { context.input has credential_reads && context.input.credential_reads.contains("~/.aws") };

@id("after_failure") forbid (${BOX('http:request')})
when { context has output && context.output.status >= 500 };

@id("all_files") forbid (principal == Box::Agent::"self", action in [Box::Action::"fs:move", Box::Action::"fs:other"], resource);
`;
