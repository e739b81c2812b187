import { dirname } from 'node:path';
import * as z from 'zod';
import type { Environment } from '../../environment.ts';
import { MAX_CHECKS, MAX_COMMAND_LENGTH } from '../../formats/evidence.ts';
import type { BoxLimits, Grants } from '../box.ts';
import type { Forward } from '../gateway/forward.ts';
import { type DestinationPattern, parsePattern, type Route } from '../gateway/routes.ts';
import type { McpServer } from '../mcp/server.ts';
import { type CommitsConfig, CommitsTable } from './commits.ts';
import { egressSchema, Forwards } from './egress.ts';
import { filesystemSchema } from './filesystem.ts';
import { mcpSchema } from './mcp.ts';
import { TOP_KEYS, VariableName, Variables } from './names.ts';
import { parseToml, refuser, table } from './toml.ts';

export const BOX_CONFIG_PATH = '.github/strands/box.toml';

const CREDENTIAL_NAME = /(^|_)(TOKEN|SECRET|(API|ACCESS|PRIVATE)_?KEY|CREDENTIALS?)(_|$)/i;
const ONLY_FOR_BOX_RUN = 'It is for "strands-command box run" only. Remove it.';

const SetupHost = z.string().transform((text, context) => {
  const pattern = text.includes('/') ? null : parsePattern(text);
  return pattern ?? refuser(context)('is no host. Write host, host:port or *.domain, with no https:// and no path.');
});

const LimitsTable = table(
  {
    memory_mb: z.int().min(64).optional(),
    processes: z.int().min(16).optional(),
  },
  TOP_KEYS,
).transform(
  ({ memory_mb, processes }): BoxLimits => ({ memoryBytes: memory_mb && memory_mb * 2 ** 20, tasks: processes }),
);

/** People write a single one without its brackets. */
const listOf = (entry: z.ZodString) =>
  z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(entry));

/** With the 45 minutes of `timeout_minutes`, it fits in the hour of the shipped job. */
const CHECK_MINUTES = 10;

export interface RepositoryBoxConfig {
  /** Shell commands that run in the box before the agent starts. */
  setup: string[];
  /** Hosts that only those commands may reach. */
  setupHosts: DestinationPattern[];
  /** Shell commands that say whether a commit is sound. */
  check: string[];
  /** For all the boxes of one verification together. */
  checkMinutes: number;
  /** Globs that name the test files; null for the usual layouts. */
  tests: string[] | null;
  /** Whether the decision log counts the permits that tell little, or keeps a record of each. */
  foldLog: boolean;
  commits: CommitsConfig;
  env: Record<string, string>;
  grants: Grants;
  limits: BoxLimits;
  routes: Route[];
  forwards: Forward[];
  mcp: McpServer[];
}

/** Reads a repository's `box.toml`; `text` is null if it has none. `host` gives the secrets and the passed variables. */
export function parseRepositoryBoxConfig(
  text: string | null,
  file: string,
  host: Environment,
  { elsewhere = false } = {},
): RepositoryBoxConfig {
  const reserved = [host.RUNNER_TEMP, host.GITHUB_WORKSPACE && dirname(host.GITHUB_WORKSPACE)].flatMap(
    (folder) => folder || [],
  );
  const agent = table(
    {
      env: Variables,
      pass_env: z.array(VariableName).default([]),
      filesystem: filesystemSchema({ home: host.HOME, reserved, elsewhere }),
    },
    {
      command: ONLY_FOR_BOX_RUN,
      workspace: ONLY_FOR_BOX_RUN,
      ...TOP_KEYS,
    },
  );
  const schema = table(
    {
      setup: z.array(z.string().min(1)).default([]),
      setup_hosts: z.array(SetupHost).default([]),
      check: listOf(z.string().trim().min(1).max(MAX_COMMAND_LENGTH))
        .refine(({ length }) => length <= MAX_CHECKS, `holds more than ${MAX_CHECKS} commands. Join some with &&.`)
        .default([]),
      check_minutes: z.number().positive().max(360).default(CHECK_MINUTES),
      tests: listOf(z.string().trim().min(1)).optional(),
      decision_log: z.enum(['folded', 'full']).default('folded'),
      commits: CommitsTable.prefault({}),
      agent: agent.prefault({}),
      limits: LimitsTable.prefault({}),
      egress: egressSchema(host),
      forward: Forwards,
      mcp: mcpSchema(host),
    },
    {
      name: ONLY_FOR_BOX_RUN,
      box_dir: ONLY_FOR_BOX_RUN,
      policy: 'The policy is policy.cedar, beside this file. Remove it.',
      env: 'Put it under [agent].',
      pass_env: 'Put it under [agent].',
      trailers: 'Put it under [commits].',
    },
  ).transform(
    (
      { setup, setup_hosts, check, check_minutes, tests, decision_log, commits, agent, limits, egress, forward, mcp },
      context,
    ): RepositoryBoxConfig => {
      const routes = [...egress, ...mcp.flatMap((server) => (server.type === 'http' && server.route) || [])];
      const passed = agent.pass_env.flatMap((name, at) => {
        if (CREDENTIAL_NAME.test(name) || routes.some(({ variable }) => variable === name)) {
          const message = `is refused: ${name} is a credential, and the box holds none. An [egress.*] table gives it a stand-in.`;
          refuser(context)(message, 'agent', 'pass_env', at);
        }
        return host[name] === undefined ? [] : [[name, host[name]] as const];
      });
      const env = { ...agent.env, ...Object.fromEntries(passed) };
      return {
        setup,
        setupHosts: setup_hosts,
        check,
        checkMinutes: check_minutes,
        tests: tests ?? null,
        foldLog: decision_log === 'folded',
        commits,
        env,
        grants: agent.filesystem,
        limits,
        routes: egress,
        forwards: forward,
        mcp,
      };
    },
  );
  return parseToml(text ?? '', file, schema);
}
