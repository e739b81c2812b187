import { json } from './http.ts';

function matcher(match) {
  if (typeof match === 'function') return match;
  if (match instanceof RegExp) return ({ method, path }) => match.test(`${method} ${path}`);
  if (typeof match === 'string') return ({ route }) => route === match;
  let seen = 0;
  return () => ++seen === match;
}

/** Failures and hooks that wait for their request. */
export class Faults {
  #waiting = new Set();

  add(match, { times = 1, ...effect }) {
    const fault = { ...effect, times, matches: matcher(match), hits: 0, remove: () => this.#waiting.delete(fault) };
    this.#waiting.add(fault);
    return fault;
  }

  /** The reply to `request`, or null to cut the connection. `serve` makes the real reply, with its effect. */
  async apply(request, serve, killCallers) {
    const due = [...this.#waiting].filter((fault) => fault.matches(request));
    for (const fault of due) if (++fault.hits >= fault.times) fault.remove();
    for (const { hook } of due) await hook?.(request);

    const failure = due.find(({ hook }) => !hook);
    if (!failure) return serve();
    const { when = 'before', status = 500, message = 'Server Error', headers, drop, kill } = failure;
    if (when === 'after') await serve();
    if (kill) await (kill === true ? killCallers() : kill());
    return drop || kill ? null : json(status, { message }, headers);
  }
}
