import { readFileSync } from 'node:fs';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Environment } from '../environment.ts';
import { messageOf, UserError } from '../errors.ts';
import type { Log } from '../log.ts';
import { openDecisionLog } from '../policy/decision-log.ts';
import { loadPolicy } from '../policy/load.ts';
import { Secrets } from '../text/secrets.ts';
import type { Grants } from './box.ts';
import { prepareBubblewrap } from './bubblewrap.ts';
import type { StandaloneBoxConfig } from './config/standalone.ts';
import { startGateway } from './gateway/gateway.ts';
import { NO_REGISTRIES } from './gateway/registries.ts';
import { removeTree } from './remove-tree.ts';
import { startBox } from './start.ts';

const RECORDS = 'private/telemetry/records.jsonl';

interface ProgramOptions {
  config: StandaloneBoxConfig;
  /** Added to the configured command. */
  args: readonly string[];
  host: Environment;
  stdio: { stdin: Readable; stdout: Writable; stderr: Writable };
  /** Called once the program runs, with the way to signal it. */
  onStart(kill: (signal: NodeJS.Signals) => void): void;
  log: Log;
}

/** Runs one program in a box of its own, under its own policy alone, and gives its exit status. */
export async function runProgram({ config, args, host, stdio, onStart, log }: ProgramOptions): Promise<number> {
  const { name, boxDir, workspace, routes, forwards, env } = config;
  await using stack = new AsyncDisposableStack();

  await mkdir(dirname(join(boxDir, RECORDS)), { recursive: true, mode: 0o700 }).catch((error) => {
    throw new UserError(`box_dir cannot be made: ${messageOf(error)}. Name a folder that you can write to.`);
  });
  const secrets = new Secrets();
  const records = openDecisionLog(join(boxDir, RECORDS), { name, secrets, warn: log.warn });
  stack.defer(() => records.close());
  const sources = config.policy
    ? [{ file: config.policy, text: new TextDecoder().decode(readFileSync(config.policy)) }]
    : [];
  const policy = loadPolicy({ sources, run: { agent: name }, log: records, home: host.HOME });
  for (const warning of policy.warnings) log.warn(warning);
  await prepareBubblewrap({ host, log, repair: false });

  // Not in box_dir, whose path may be too long for a Unix socket.
  const stateDir = stack.adopt(await mkdtemp(join(tmpdir(), 'strands-box-')), removeTree);
  const gateway = await startGateway({
    policy,
    host,
    secrets,
    registries: NO_REGISTRIES,
    routes,
    forwards,
    stateDir,
    log,
  });
  stack.defer(() => gateway.close());
  const told = new Set<string>();
  gateway.egress.onRefusal(({ denial }) => {
    if (!told.has(denial)) log.info(denial);
    told.add(denial);
  });

  const grants = grantsOf(config);
  for (const line of disclose(config, grants)) log.info(line);
  const box = await startBox({
    workspace: { source: workspace, path: workspace },
    policy,
    host,
    env,
    grants,
    // Agents that were written for Strands Box call its shell by this name.
    aliases: { zsh: '/bin/bash' },
    egress: gateway.egress,
    stateDir,
    log,
  });
  stack.defer(() => box.close());

  const program = await box.spawn({ argv: [...config.command, ...args], admitted: true });
  onStart((signal) => program.kill(signal));
  stdio.stdin.pipe(program.stdin).on('error', () => {});
  stack.defer(() => void stdio.stdin.destroy());
  const outputs = (['stdout', 'stderr'] as const).map((stream) => {
    stdio[stream].on('error', () => {
      program[stream].destroy();
      program.kill('SIGPIPE');
    });
    program[stream].pipe(stdio[stream], { end: false });
    return finished(program[stream]).catch(() => {});
  });
  const { status } = await program.exited;
  await Promise.all(outputs);
  return status;
}

/** The program may be read, and what governs the box may not be touched, whatever the policy says. */
function grantsOf({ grants, command: [program = ''], file, policy, boxDir }: StandaloneBoxConfig): Grants {
  return {
    ...grants,
    read_file: [...(grants.read_file ?? []), ...(isAbsolute(program) ? [program] : [])],
    deny: [...(grants.deny ?? []), boxDir, file, ...(policy ? [policy] : [])],
  };
}

/** What a box may do with no decision, for whoever starts it. */
function disclose({ name, file, policy, command, routes, forwards }: StandaloneBoxConfig, grants: Grants): string[] {
  const row = (label: string, text: string) => `  ${label.padEnd(12)}${text}`;
  return [
    `box ${name}, from ${file}`,
    policy ? `policy ${policy}` : 'no policy is named, so every decision is a denial',
    [
      `[agent] runs ${command[0]} with no policy decision over these paths:`,
      ...Object.entries(grants).flatMap(([kind, paths]) => paths.map((path) => row(kind, path))),
      row('read', 'the system directories, and the toolchains on PATH'),
      row('write', "the box's own /tmp and home"),
    ].join('\n'),
    ...routes.map(
      ({ name, variable, always }) =>
        `[egress.${name}] ${variable} holds a stand-in${always ? ', and the secret is added even to requests without it' : ''}`,
    ),
    ...forwards.map(({ name, port, to }) => `[forward.${name}] 127.0.0.1:${port} leads to ${to.host}:${to.port}`),
  ];
}
