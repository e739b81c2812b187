import { existsSync, realpathSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod';
import type { Environment } from '../../environment.ts';
import { messageOf, UserError } from '../../errors.ts';
import type { Grants } from '../box.ts';
import type { Forward } from '../gateway/forward.ts';
import type { Route } from '../gateway/routes.ts';
import { isWithin } from '../paths.ts';
import { egressSchema, Forwards } from './egress.ts';
import { filesystemSchema, pathSchema } from './filesystem.ts';
import { Argv, Variables } from './names.ts';
import { parseToml, refuser, table } from './toml.ts';

/** The `box.toml` of `box run`. Every path is absolute, with its links resolved. */
export interface StandaloneBoxConfig {
  file: string;
  name: string;
  boxDir: string;
  /** Without one, everything is denied. */
  policy: string | undefined;
  command: string[];
  workspace: string;
  env: Record<string, string>;
  grants: Grants;
  routes: Route[];
  forwards: Forward[];
}

/** Relative paths start from the file's own folder. The workspace is `cwd` unless the file names one. */
export async function readStandaloneBoxConfig(
  file: string,
  host: Environment,
  cwd: string,
): Promise<StandaloneBoxConfig> {
  const bytes = await readFile(file).catch((error) => {
    throw new UserError(`${file} cannot be read: ${messageOf(error)}. Give --config the path of a box.toml.`);
  });
  const realFile = realpathSync(file);
  const places = { home: host.HOME, base: dirname(realFile) };
  const existing = (kind: 'file' | 'folder') =>
    pathSchema(places).transform((path, context) =>
      existsSync(path) && statSync(path).isDirectory() === (kind === 'folder')
        ? realpathSync(path)
        : refuser(context)(`names ${path}, which is no ${kind}. A relative path starts from this file's folder.`),
    );
  const boxDir = pathSchema(places).transform((path, context) => {
    const folder = existsSync(path) ? path : dirname(path);
    if (!existsSync(folder) || !statSync(folder).isDirectory())
      return refuser(context)(`needs ${folder} to be a folder. Create it first.`);
    return realpathSync(folder) + path.slice(folder.length);
  });

  const schema = table(
    {
      name: z.string().regex(/^[\w.-]{1,32}$/, 'must be 1 to 32 letters, digits, ".", "_" and "-".'),
      box_dir: boxDir,
      policy: existing('file').optional(),
      agent: table({
        command: Argv,
        workspace: existing('folder').optional(),
        env: Variables,
        filesystem: filesystemSchema(places),
      }),
      egress: egressSchema(host),
      forward: Forwards,
    },
    {
      tool: 'Any program may run here, and the policy decides what it touches. Remove it, and permit shell:spawn.',
      telemetry: 'Decisions go to private/telemetry/records.jsonl in box_dir. Remove it.',
      mcp: "It is for a repository's box.toml only. A program in the box can start its own servers.",
      setup: "It is for a repository's box.toml only. Remove it.",
    },
  ).transform(({ name, box_dir, policy, agent, egress, forward }, context): StandaloneBoxConfig => {
    const refuse = refuser(context);
    const { command, env, filesystem, workspace = realpathSync(cwd) } = agent;
    if (isWithin(workspace, box_dir)) refuse(`lies in the workspace, ${workspace}. Move it outside.`, 'box_dir');
    const held = [realFile, workspace, policy ?? realFile].find((path) => isWithin(box_dir, path));
    if (held) refuse(`holds ${held}. Give the box a folder of its own.`, 'box_dir');
    return {
      file: realFile,
      name,
      boxDir: box_dir,
      policy,
      command,
      workspace,
      env,
      grants: filesystem,
      routes: egress,
      forwards: forward,
    };
  });
  return parseToml(new TextDecoder().decode(bytes), file, schema);
}
