import { hash } from 'node:crypto';
import type { Said } from './toolbox.ts';

/** All in turns. A call is a repeat if one of the latest turns made it too, and got the same result. */
const REMEMBERED = 8;
const WARN_EVERY = 4;
const STOP_AT = 16;
/** A call that succeeds may be getting somewhere without showing it. */
const STOP_WITHOUT_FAILURE_AT = 48;

/** Durations and times of day, by which two runs of one failing test differ. */
const TIMES = /\b\d{1,9}(\.\d{1,9})? ?(ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d(\.\d+)?|duration_ms:? [\d.]+/g;

/** Notices an agent that goes round in circles: turn after turn with no new call and no new result. */
export class Repetition {
  readonly #latest: string[][] = [];
  #turns = 0;
  #failed = false;

  get stuck(): boolean {
    return this.#turns >= (this.#failed ? STOP_AT : STOP_WITHOUT_FAILURE_AT);
  }

  /** Takes one turn's results, and gives what to tell the model, if anything. */
  note(results: readonly Said[]): string | null {
    const marks = results.map(({ call, text }) =>
      hash('sha256', JSON.stringify([call.name, call.input, text.replace(TIMES, '')])),
    );
    const repeats = !results.some(waits) && marks.every((mark) => this.#latest.some((turn) => turn.includes(mark)));
    if (this.#latest.push(marks) > REMEMBERED) this.#latest.shift();
    this.#turns = repeats ? this.#turns + 1 : 0;
    this.#failed = repeats && (this.#failed || results.some(({ status }) => status === 'error'));
    if (this.#turns % WARN_EVERY !== WARN_EVERY - 1) return null;
    return (
      `[You are repeating yourself: your last ${this.#turns} turns made calls that you had just made, with the same ` +
      'results. Try another way, or stop and say what is in the way. If you are waiting for something, run sleep ' +
      'between looks. If this goes on, the run is stopped.]'
    );
  }
}

/** Polling is honest if it waits between looks. The run's limits bound it. */
function waits({ call: { name, input } }: Said): boolean {
  return name === 'shell' && /\bsleep\s+["$\d.]/.test(String(input.command));
}
