import { setTimeout as sleep } from 'node:timers/promises';

/** How long a tool or the store may take once the run has been stopped. GitHub gives the whole job 7.5 seconds. */
const GRACE_MS = 1000;

/** Work that ignores the signal must not hold up the run's end, so it is abandoned soon after. */
export async function untilStopped<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise: abandoned, reject } = Promise.withResolvers<never>();
  const abandon = () => void sleep(GRACE_MS).then(() => reject(new Error('The run ended before this did.')));
  if (signal.aborted) abandon();
  signal.addEventListener('abort', abandon);
  try {
    return await Promise.race([work(), abandoned]);
  } finally {
    signal.removeEventListener('abort', abandon);
  }
}
