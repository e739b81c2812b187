import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 16 * 2 ** 20;

let collect: (() => void) | undefined;
let uncollected = 0;

/**
 * Call it before each of a series of large, short-lived allocations. V8 paces its collections by the machine's memory,
 * and on a large machine lets a hundred megabytes of them pile up.
 */
export function makeRoom(bytes: number): void {
  uncollected += bytes;
  if (uncollected < COLLECT_EVERY_BYTES) return;
  uncollected = 0;
  collect ??= collector();
  collect();
}

/** An action cannot pass flags to Node. This one shows only in contexts that are made after it is set. */
function collector(): () => void {
  setFlagsFromString('--expose-gc');
  return runInNewContext('gc');
}
