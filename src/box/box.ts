import type { Readable, Writable } from 'node:stream';
import type { Environment } from '../environment.ts';
import type { Log } from '../log.ts';
import type { Policy } from '../policy/policy.ts';
import type { Denial, Origin } from '../policy/request.ts';

/**
 * Absolute paths that a box may use with no decision, as in `box.toml`'s `[agent.filesystem]`. In the workspace a grant
 * is only a permit, so forbids still apply. `deny` refuses wherever it lies.
 */
export type Grants = Partial<
  Record<'read' | 'write' | 'read_file' | 'write_file' | 'list' | 'metadata' | 'exec' | 'deny', readonly string[]>
>;

/** For all of a box's programs together. The machine's own limits hold too. */
export interface BoxLimits {
  memoryBytes?: number | undefined;
  /** Processes and their threads. */
  tasks?: number | undefined;
}

/** The box's side of the gateway. */
export interface Egress {
  /** Each is a port on the box's loopback whose connections go to a Unix socket outside. */
  forwards: readonly { port: number; socket: string }[];
  /** Files to show in the box, read-only, at the same path: the CA bundle. */
  files: readonly string[];
  /** Proxy and CA settings, registry settings, and the stand-ins for secrets. */
  env: Readonly<Record<string, string>>;
  /** Fills `files`. It is awaited before each program that may use the network, and does its work once. */
  prepare(): Promise<void>;
  /** Calls the listener with the denial of each connection or request from the box that is refused. */
  onRefusal(listener: (denial: Denial) => void): void;
}

export interface BoxOptions {
  /** `source` is shown in the box at `path`. Every access to it is decided. */
  workspace: { source: string; path: string };
  policy: Policy;
  /** The launcher's variables. `HOME` and `PATH` shape the box; only an allowlist of harmless ones enters it. */
  host: Environment;
  /** Variables to set in the box. */
  env: Readonly<Record<string, string>>;
  grants?: Grants;
  limits?: BoxLimits;
  /** Programs that answer to another name as well, where the machine has none of that name. */
  aliases?: Readonly<Record<string, string>>;
  /** Without it the box has no route out. */
  egress?: Egress;
  /** Whether this path, from the repository's root, held a file before the box started that git does not track. */
  preexistingUntracked?: (repoPath: string) => boolean;
  /** Called when a command has ended, and its last decision is logged. */
  onCommandEnd?: () => void;
  /** An existing private folder for the box's own files. The caller removes it. */
  stateDir: string;
  /** A folder for what package managers download, which several boxes may share. The caller removes it. */
  cacheDir?: string;
  /** Another build of the supervisor, such as one with sanitizers. */
  supervisor?: string;
  log: Log;
}

export interface BoxCommand {
  /** The program is looked up on the box's `PATH`. */
  argv: readonly string[];
  /** The workspace by default. */
  cwd?: string;
  env?: Readonly<Record<string, string>>;
  /** The launcher chose this program, so its start is no decision. What it opens and starts is decided as usual. */
  admitted?: boolean;
  /** `shell` by default. */
  origin?: Origin;
}

export interface CommandOptions {
  /** Standard input is empty without it. */
  stdin?: string | Uint8Array;
  timeoutMs: number;
  /** For each stream. Past it the start and the end are kept, with a line between that says how much is missing. */
  maxOutputBytes: number;
  /** Sends standard error to standard output, in the order written. */
  mergeOutput?: boolean;
  /** Gives the output as a terminal would show it, before it is cut. */
  asTerminal?: boolean;
  signal?: AbortSignal | undefined;
}

export interface Exit {
  /** 128 + n after signal n. */
  status: number;
  /** The denial text of what was refused while it ran, with repeats folded. */
  refusals: string[];
  /** What the box ran out of, and which command that cost, since the last command that was told. */
  shortages: string[];
}

export interface CommandResult extends Exit {
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

export interface BoxProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  exited: Promise<Exit>;
  /** Signals its process group. */
  kill(signal?: NodeJS.Signals): void;
}

/** One lasting sandbox. Commands may overlap; a server that one leaves running lives until `close`. */
export interface Box {
  /** Returns when the program exits, even if something that it started still holds its output open. */
  run(command: BoxCommand, options: CommandOptions): Promise<CommandResult>;
  spawn(command: BoxCommand): Promise<BoxProcess>;
  /** File access for the agent's tools, decided like any program's. A refusal throws, as does a file over `maxBytes`. */
  readFile(path: string, maxBytes: number): Promise<Buffer>;
  /** Creates missing folders, and keeps an existing file's mode. */
  writeFile(path: string, content: Uint8Array): Promise<void>;
  /** The names in a folder, with `/` after each folder's; null if the path is no folder. */
  list(path: string): Promise<string[] | null>;
  /** Kills every program in the box, and leaves it usable. */
  killAll(): Promise<void>;
  close(): Promise<void>;
}
