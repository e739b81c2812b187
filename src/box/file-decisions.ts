import { denialText } from '../policy/denial.ts';
import { fileInput, type Places } from '../policy/inputs.ts';
import type { Policy } from '../policy/policy.ts';
import type { Decision, Origin, Request } from '../policy/request.ts';
import type { Grants } from './box.ts';
import { isWithin } from './paths.ts';

/** In the order of `enum operation` in supervisor/supervisor.h. */
export const OPERATIONS = [
  { action: 'fs:read', name: 'read_content', grants: ['read', 'read_file', 'exec'] },
  {
    action: 'fs:read',
    name: 'read_metadata',
    grants: ['read', 'read_file', 'list', 'metadata', 'write', 'write_file'],
  },
  { action: 'fs:read', name: 'enumerate', grants: ['read', 'exec', 'list'] },
  { action: 'fs:write', name: 'write_content', grants: ['write', 'write_file'] },
  { action: 'fs:write', name: 'create_dir', grants: ['write'] },
  { action: 'fs:write', name: 'set_permissions', grants: ['write', 'write_file'] },
  { action: 'fs:write', name: 'symlink', grants: ['write'] },
  { action: 'fs:delete', name: 'remove_file', grants: ['write'] },
  { action: 'fs:delete', name: 'remove_dir', grants: ['write'] },
  { action: 'fs:move', name: 'rename', grants: ['write'] },
] as const;

export interface FileAccess {
  operation: (typeof OPERATIONS)[number];
  /** Absolute, with every link followed. */
  path: string;
  origin: Origin;
}

export interface FileVerdict {
  /** Absent if the access needs no decision. */
  decision?: Decision;
  /** Whether it holds for every path that matches the same `patterns`. */
  lasting: boolean;
}

/** `enum spelling` and `MAX_PATTERNS` in supervisor/verdicts.c. */
const SPELLINGS = { absolute: 0, path: 1, repo_path: 2 };
const MAX_PATTERNS = 2048;

/** A name that is not UTF-8 is decided with U+FFFD in it, which the supervisor's bytes would not match. */
const UNLIKE_BYTES = /[\0\ufffd\p{Cs}]/u;

/** A decision that no rule makes. */
export function enforced(gate: string, denial = ''): Decision {
  const rule = `enforcement:${gate}`;
  return { permitted: !denial, cause: denial ? 'enforcement' : 'permitted', rule, rules: [], denial };
}

/** Which file accesses are decided, and how. All others are left to the mounts. */
export class FileDecisions {
  /** Every test that a verdict makes on a path, for the supervisor's verdict table. */
  readonly patterns: { spelling: number; pieces: readonly string[] }[];
  readonly #policy: Policy;
  readonly #places: Places;
  readonly #grants: Grants;
  /** Shown for a narrower purpose than reading, so the policy decides what may be read there. */
  readonly #partlyGranted: string[];
  readonly #readable: string[];
  /** Mounts and folders whose path says how they are decided. */
  readonly #roots: string[];
  readonly #rulesFitTable: boolean;

  constructor(policy: Policy, places: Places, grants: Grants, readable: readonly string[]) {
    this.#policy = policy;
    this.#places = places;
    this.#grants = grants;
    const { list = [], metadata = [], write = [], write_file = [], deny = [] } = grants;
    this.#partlyGranted = [...list, ...metadata, ...write, ...write_file].filter(
      (path) => !isWithin(places.workspace, path),
    );
    this.#roots = [places.workspace, ...this.#partlyGranted];
    this.#readable = readable.filter((path) => [...this.#partlyGranted, ...deny].some((root) => isWithin(root, path)));

    const own = [...new Set([places.workspace, ...Object.values(grants).flat(), ...this.#readable])].flatMap((path) =>
      [[path], [`${path}/`, '']].map((pieces) => ({ spelling: SPELLINGS.absolute, pieces })),
    );
    const rules = policy.pathPatterns()?.map(({ field, pieces }) => ({ spelling: SPELLINGS[field], pieces }));
    const all = [...own, ...(rules ?? [])];
    this.#rulesFitTable =
      rules !== undefined && all.length <= MAX_PATTERNS && !all.some(({ pieces }) => UNLIKE_BYTES.test(pieces.join()));
    this.patterns = this.#rulesFitTable ? all : own;
  }

  evaluate(access: FileAccess): FileVerdict {
    const { operation, path } = access;
    const lies = (roots: readonly string[] = []) => roots.some((root) => isWithin(root, path));
    const inWorkspace = isWithin(this.#places.workspace, path);
    const granted = operation.grants.some((kind) => lies(this.#grants[kind]));

    if (operation.action === 'fs:read' && !inWorkspace && lies(this.#readable)) return { lasting: true };
    if (lies(this.#grants.deny)) return this.#refuse(access, 'deny-list', "The box's configuration denies this path.");
    // Renaming a folder above one of these would carry it off to where nothing is decided.
    if (operation.name === 'rename' && this.#roots.includes(path)) {
      return this.#refuse(access, 'mount-point', 'This folder is mounted here, and cannot be moved.');
    }
    const decided = inWorkspace || (operation.action === 'fs:read' && !granted && lies(this.#partlyGranted));
    if (!decided) return { lasting: true };

    const evaluate = (request: Request) => {
      const decision = this.#policy.evaluate(request);
      return granted && decision.cause === 'no_match' ? enforced('grant') : decision;
    };
    const decision = evaluate(this.#request(access));
    if (!decision.permitted || !this.#rulesFitTable) return { decision, lasting: false };
    if (!inWorkspace || !this.#places.preexistingUntracked) return { decision, lasting: true };

    // The supervisor cannot tell which files were there before, so a verdict lasts only if that makes no difference.
    const { preexistingUntracked } = this.#places;
    const twin = this.#request(access, {
      ...this.#places,
      preexistingUntracked: (name) => !preexistingUntracked(name),
    });
    return { decision, lasting: JSON.stringify(evaluate(twin)) === JSON.stringify(decision) };
  }

  record(access: FileAccess, decision: Decision): void {
    this.#policy.record(this.#request(access), decision);
  }

  #refuse(access: FileAccess, gate: string, description: string): FileVerdict {
    const decision = enforced(gate, denialText(this.#request(access), [{ id: `enforcement:${gate}`, description }]));
    return { decision, lasting: false };
  }

  #request({ operation, path, origin }: FileAccess, places = this.#places): Request {
    // OPERATIONS pairs each action with its own operations, which the type of one row does not carry.
    return { action: operation.action, input: fileInput(path, operation.name, places), origin } as Request;
  }
}
