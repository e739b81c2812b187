import { type PolicyVerdict, VERDICTS } from './explain.ts';
import { programInput } from './programs.ts';
import type { LoggedRecord } from './read-log.ts';
import { MAX_ARGUMENTS, TRUNCATED } from './records.ts';

/** A field whose value the log does not hold. `perhaps` may not have been there at all. */
export const UNKNOWN = { unknown: 'value' } as const;
export const PERHAPS = { unknown: 'presence' } as const;

export type LoggedFields = Record<string, unknown>;

/** What a record says of one decision, and of the request that was decided. */
export interface Recorded {
  action: string;
  resource: string;
  verdict: PolicyVerdict;
  cause: string;
  /** The determining rules. */
  rules: string[];
  input: LoggedFields;
  run: LoggedFields;
  download: boolean;
  /** It stands for unnamed paths below one folder, and its paths end in `/*`. */
  folded: boolean;
}

const RUN_FIELDS = 'agent writes actor actor_role repository is_fork untrusted_input checks origin registries'.split(
  ' ',
);

/** Reads the decisions of one log, in order: a record states `context.run` only if it differs from the one before. */
export function recordReader(): (record: LoggedRecord) => Recorded {
  let stated: LoggedFields = {};
  return (record) => {
    const [action = '', resource = '', verdict, cause = ''] = ['action', 'resource', 'verdict', 'cause'].map((key) =>
      record.get(`strands.box.policy.${key}`),
    );
    stated = parseLoggedFields(record.get('strands.command.run')) ?? stated;
    const request = parseLoggedFields(record.get('strands.command.request'));
    const { origin, download, ...rest } = request ?? {};
    const actor = record.get('strands.command.actor');
    const run = request ? { ...stated, origin } : actor ? { actor } : {};
    const held = record.get('strands.command.approval') !== '';
    return {
      action,
      resource,
      verdict: held ? 'held' : (VERDICTS.find((name) => name === verdict) ?? 'deny'),
      cause,
      rules: record.list('strands.box.policy.determining.ids'),
      input: { ...boxInput(action, resource, record), ...(request ? rest : olderInput(action, resource)) },
      run: { ...Object.fromEntries(RUN_FIELDS.map((field) => [field, UNKNOWN])), ...run },
      download: download === true,
      folded: record.get('strands.command.folded') !== '',
    };
  };
}

export function parseLoggedFields(json: string): LoggedFields | undefined {
  try {
    return json ? Object(JSON.parse(json)) : undefined;
  } catch {
    return undefined;
  }
}

/** The part of `context.input` that every version of the log holds. */
function boxInput(action: string, resource: string, record: LoggedRecord): LoggedFields {
  if (action.startsWith('fs:') || action === 'git:push') return { path: resource };
  if (action.startsWith('shell:')) {
    const argv = record.list('process.command_args');
    const input = programInput(record.get('process.command'), argv.slice(1), record.get('process.working_directory'));
    const partial = argv.length >= MAX_ARGUMENTS || argv.some((word) => word.endsWith(TRUNCATED));
    return {
      ...input,
      ...(partial && { command: UNKNOWN, args: UNKNOWN, arg_count: UNKNOWN, operand_count: UNKNOWN }),
      ...(action === 'shell:spawn' && { program_path: resource }),
    };
  }
  if (action !== 'net:connect' && action !== 'http:request') return {};
  const host = record.get('server.address');
  const port = Number(record.get('server.port'));
  return {
    host,
    port,
    ...(record.get('strands.command.declared') && { declared: true }),
    ...(action === 'http:request' && {
      method: record.get('http.request.method'),
      path: resource.slice(`${host}:${port}`.length),
    }),
  };
}

/** The rest of it, for a record of release 0.1.0 or of Box. */
function olderInput(action: string, resource: string): LoggedFields {
  if (action.startsWith('fs:')) {
    return { operation: action === 'fs:move' ? 'rename' : UNKNOWN, repo_path: PERHAPS, preexisting_untracked: UNKNOWN };
  }
  switch (action) {
    case 'net:connect':
      return { ip: PERHAPS, ip4: PERHAPS, ip6: PERHAPS };
    case 'http:request':
      return { body_bytes: UNKNOWN, intercepted: UNKNOWN };
    case 'mcp:call': {
      const [server, name = ''] = resource.split(/\/(.*)/s);
      const isTool = /^[\w.-]+$/.test(name) && name !== 'initialize';
      return isTool
        ? { server, method: 'tools/call', tool: name }
        : { server, method: UNKNOWN, prompt: PERHAPS, uri: PERHAPS };
    }
    case 'tool:call':
      return { tool: resource };
    case 'github:write': {
      const [name, repository, number] = resource.split(/[ #]/);
      const unknown = { target: UNKNOWN, count: UNKNOWN, labels: UNKNOWN, state: PERHAPS };
      // That release opened no drafts.
      const draft = name === 'create_pull_request' && { draft: false };
      return { function: name, repository, ...(number && { number: Number(number) }), ...draft, ...unknown };
    }
    case 'git:push':
      return { branch: UNKNOWN };
    default:
      return {};
  }
}

/** Older records have no `repo_path`. The workspace is then the outermost folder in which the log shows a `.git`. */
export function addRepoPaths(records: readonly Recorded[]): void {
  const older = records.filter(({ input }) => input.repo_path === PERHAPS);
  const roots = [...new Set(older.flatMap(({ resource }) => /^(.+?)\/\.git(\/|$)/.exec(resource)?.[1] ?? []))];
  roots.sort((a, b) => a.length - b.length);
  for (const { resource, input } of older) {
    const root = roots.find((folder) => `${resource}/`.startsWith(`${folder}/`));
    if (root) input.repo_path = resource.slice(root.length + 1) || '.';
  }
}
