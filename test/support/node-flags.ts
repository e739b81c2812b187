import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, resolve } from 'node:path';

/** A process of a test is over before optimised code pays for itself. */
const UNOPTIMISED = ['--liftoff-only', '--no-opt', '--no-maglev'];

/** Node with its own modules compiled. It would compile them at each start: under these flags, or as conda builds it. */
const SNAPSHOT = resolve(import.meta.dirname, '../../.tools/node-snapshot');

/** For the bundles that tests start. Benchmarks start them as a job does. */
export const NODE_FLAGS = process.env.VITEST ? [...UNOPTIMISED, '--snapshot-blob', SNAPSHOT] : [];

/** Vitest calls this before the tests. Another run may be reading the snapshot, so it is replaced whole. */
export function setup() {
  const draft = `${SNAPSHOT}.${process.pid}`;
  mkdirSync(dirname(SNAPSHOT), { recursive: true });
  execFileSync(process.execPath, [...UNOPTIMISED, '--snapshot-blob', draft, '--build-snapshot', devNull]);
  renameSync(draft, SNAPSHOT);
}
