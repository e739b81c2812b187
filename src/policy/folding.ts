import type { Entry } from './records.ts';
import type { Request, RunContext } from './request.ts';
import type { Tracker, Tracking } from './tracking.ts';

/** Bounds the memory of a command that opens ever new files. */
const MAX_KINDS = 20_000;
const ON_FOLDERS = new Set(['enumerate', 'create_dir', 'remove_dir']);

export interface Checkout {
  tracker: Tracker;
  /** Otherwise every record is kept, and only says what git makes of its file. */
  fold: boolean;
}

interface Kind {
  first: Entry;
  beneath: string | undefined;
  /** How many came after the first. */
  others: number;
}

/**
 * Passes on the first permit of each kind at once, and the others as one record when the command ends. A run that is
 * killed therefore loses only counts.
 */
export class Folding {
  readonly #checkout: Checkout;
  readonly #write: (entry: Entry) => void;
  readonly #kinds = new Map<string, Kind>();
  /** A copy, as the run's own changes in place. */
  #run: RunContext | undefined;

  constructor(checkout: Checkout, write: (entry: Entry) => void) {
    this.#checkout = checkout;
    this.#write = write;
  }

  add(entry: Entry): void {
    const { request, decision } = entry;
    const tracking = this.#trackingOf(request);
    const subject = this.#checkout.fold && decision.permitted && foldedAs(request, tracking.beneath);
    if (subject) this.#fold(entry, `${request.action} ${request.origin} ${decision.rules} ${subject}`, tracking);
    else this.#write({ ...entry, git: tracking.git });
  }

  endCommand(): void {
    this.#writeCounts();
    this.#checkout.tracker.settle();
  }

  #fold(entry: Entry, key: string, { git, beneath }: Tracking): void {
    const run = this.#steadyRun(entry.run);
    const kind = this.#kinds.get(key);
    if (kind) {
      kind.others++;
      return;
    }
    if (this.#kinds.size >= MAX_KINDS) this.#writeCounts();
    const first = { ...entry, git, run };
    this.#kinds.set(key, { first, beneath, others: 0 });
    this.#write(first);
  }

  #trackingOf({ action, input }: Request): Tracking {
    if (!('operation' in input) || input.repo_path === undefined) return {};
    const { tracker } = this.#checkout;
    const tracking = tracker.of(input.repo_path, ON_FOLDERS.has(input.operation));
    if (action !== 'fs:read' && !tracking.beneath) tracker.changing(input.repo_path);
    return tracking;
  }

  /** A record states the run that its decisions saw, so no count spans a change of it. */
  #steadyRun(run: RunContext): RunContext {
    const known = this.#run;
    if (known && (Object.keys(run) as (keyof RunContext)[]).every((field) => run[field] === known[field])) return known;
    this.#writeCounts();
    this.#run = { ...run };
    return this.#run;
  }

  #writeCounts(): void {
    for (const { first, beneath, others } of this.#kinds.values()) {
      if (others === 0) continue;
      this.#write({ ...first, count: others, ...(beneath && { request: allBeneath(first, beneath), folded: true }) });
    }
    this.#kinds.clear();
  }
}

/** What the permits of one kind have in common; undefined for those that each keep a record. */
function foldedAs({ action, input, download }: Request, beneath: string | undefined): string | undefined {
  if ('operation' in input)
    return `${input.operation} ${input.preexisting_untracked} ${beneath ? `${beneath}/` : `=${input.path}`}`;
  // A connection keeps the decision on its name. Those on its addresses repeat.
  if (action === 'net:connect' && input.ip !== undefined && input.ip !== input.host)
    return JSON.stringify([input, download]);
  return undefined;
}

function allBeneath({ request }: Entry, folder: string): Request {
  const input = request.input as { path: string; repo_path: string };
  const root = input.path.slice(0, -input.repo_path.length);
  return { ...request, input: { ...input, path: `${root}${folder}/*`, repo_path: `${folder}/*` } } as Request;
}
