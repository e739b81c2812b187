import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 16 * 2 ** 20;

let collect: (() => void) | undefined;
let uncollected = 0;

/**
 * Call it before each of a series of large, short-lived allocations. Left alone, V8 lets a hundred megabytes of them
 * pile up.
 */
export function makeRoom(bytes: number): void {
  uncollected += bytes;
  if (uncollected < COLLECT_EVERY_BYTES) return;
  uncollected = 0;
  collectGarbage();
}

export function collectGarbage(): void {
  if (!collect) {
    // An action cannot pass flags to Node. This one shows only in contexts that are made after it is set.
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as () => void;
  }
  collect();
}
