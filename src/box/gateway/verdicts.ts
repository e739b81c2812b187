import type { Writable } from 'node:stream';
import { Refusal } from '../../errors.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Request } from '../../policy/request.ts';

/** Decides and logs, and throws the denial. */
export function demand(policy: Policy, request: Request): void {
  const { permitted, denial } = policy.decide(request);
  if (!permitted) throw new Refusal(request.action === 'http:request' ? `http:request gate: ${denial}` : denial);
}

/** Logs a refusal that is the gateway's own, whatever the rules say. */
export function enforce(policy: Policy, request: Request, gate: string, denial: string): Refusal {
  policy.record(request, { permitted: false, cause: 'enforcement', rule: `enforcement:${gate}`, rules: [], denial });
  return new Refusal(denial);
}

export type Watch = (requests: readonly Request[], stream: Writable) => void;

/** When the run changes, cuts each open stream that would now be refused. */
export function watcher(policy: Policy): Watch {
  const open = new Map<Writable, readonly Request[]>();
  policy.onChange(() => {
    for (const [stream, requests] of open) {
      const refused = requests.find((request) => !policy.evaluate(request).permitted);
      if (refused) stream.destroy(new Refusal(policy.decide(refused).denial));
    }
  });
  return (requests, stream) => {
    open.set(stream, requests);
    stream.once('close', () => open.delete(stream));
  };
}
