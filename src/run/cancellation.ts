/**
 * Aborts when this process is asked to stop, and keeps it alive to hand over its work. GitHub sends SIGINT, then
 * SIGTERM, and kills 10 s after the first. At a terminal, a second Ctrl-C stops at once.
 */
export function cancellation(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.once(signal, () => controller.abort(new Error('The run was cancelled.')));
  return controller.signal;
}
