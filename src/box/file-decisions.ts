import { isDeepStrictEqual } from 'node:util';
import { fileInput, type Places } from '../policy/inputs.ts';
import type { Policy } from '../policy/policy.ts';
import type { Decision, Origin, Request } from '../policy/request.ts';
import type { Grants } from './box.ts';
import { GRANTED, refusedBy } from './enforcement.ts';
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

interface FileVerdict {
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

interface FileScene extends Places {
  policy: Policy;
  grants: Grants;
  /** System folders and toolchains. */
  readable: readonly string[];
  /** The gateway's files, which lie in a folder that is otherwise denied. */
  egressFiles: readonly string[];
}

/** Which file accesses are decided, and how. All others are left to the mounts. */
export class FileDecisions {
  /** Every test that a verdict makes on a path, for the supervisor's verdict table. */
  readonly patterns: { spelling: number; pieces: readonly string[] }[];
  readonly #scene: FileScene;
  /** Shown for a narrower purpose than reading, so the policy decides what may be read there. */
  readonly #partlyGranted: string[];
  /** The toolchains that lie in those, and stay readable. */
  readonly #readable: string[];
  readonly #rulesFitTable: boolean;

  constructor(scene: FileScene) {
    const { policy, workspace, grants, readable, egressFiles } = scene;
    const { list = [], metadata = [], write = [], write_file = [] } = grants;
    this.#scene = scene;
    this.#partlyGranted = [...list, ...metadata, ...write, ...write_file].filter((path) => !isWithin(workspace, path));
    this.#readable = readable.filter((path) => this.#partlyGranted.some((root) => isWithin(root, path)));

    const tested = new Set([workspace, ...Object.values(grants).flat(), ...this.#readable, ...egressFiles]);
    const own = [...tested].flatMap((path) =>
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
    const { policy, workspace, grants, egressFiles, preexistingUntracked } = this.#scene;
    const liesIn = (roots: readonly string[] = []) => roots.some((root) => isWithin(root, path));
    const reads = operation.action === 'fs:read';
    const inWorkspace = isWithin(workspace, path);
    const granted = operation.grants.some((kind) => liesIn(grants[kind]));
    const request = this.#request(access);

    if (reads && egressFiles.includes(path)) return { lasting: true };
    if (liesIn(grants.deny)) return { decision: refusedBy('deny-list', request), lasting: false };
    // Renaming a folder above one of these would carry it off to where nothing is decided.
    if (operation.name === 'rename' && [workspace, ...this.#partlyGranted].includes(path)) {
      return { decision: refusedBy('mount-point', request), lasting: false };
    }
    const decided = inWorkspace || (reads && !granted && liesIn(this.#partlyGranted) && !liesIn(this.#readable));
    if (!decided) return { lasting: true };

    const ask = (question: Request) => {
      const answer = policy.evaluate(question);
      return granted && answer.cause === 'no_match' ? GRANTED : answer;
    };
    const decision = ask(request);
    if (!decision.permitted || !this.#rulesFitTable) return { decision, lasting: false };
    if (!inWorkspace || !preexistingUntracked) return { decision, lasting: true };

    // The supervisor cannot tell which files were there before, so a verdict lasts only if that makes no difference.
    const twin = this.#request(access, { ...this.#scene, preexistingUntracked: (name) => !preexistingUntracked(name) });
    return { decision, lasting: isDeepStrictEqual(ask(twin), decision) };
  }

  record(access: FileAccess, decision: Decision): void {
    this.#scene.policy.record(this.#request(access), decision);
  }

  #request({ operation, path, origin }: FileAccess, places: Places = this.#scene): Request {
    // OPERATIONS pairs each action with its own operations, which the type of one row does not carry.
    return { action: operation.action, input: fileInput(path, operation.name, places), origin } as Request;
  }
}
