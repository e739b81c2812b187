export const REDACTED = '[REDACTED]';

const TOKEN_SHAPES = /\bgh[pousr]_[\w.-]{30,}/g;

/** The secrets that this process knows, and the shapes of those that it does not. */
export class Secrets {
  readonly #values = new Set<string>();
  readonly #onAdd: (secret: string) => void;

  /** `onAdd` hears of each secret as soon as it is known, to mask it in the job's log. */
  constructor(onAdd: (secret: string) => void = () => {}) {
    this.#onAdd = onAdd;
  }

  add(secret: string | undefined): void {
    if (!secret || this.#values.has(secret)) return;
    this.#values.add(secret);
    this.#onAdd(secret);
  }

  redact(text: string): string {
    let redacted = text;
    for (const secret of this.#values) redacted = redacted.replaceAll(secret, REDACTED);
    return redacted.replace(TOKEN_SHAPES, REDACTED);
  }

  foundIn(text: string): boolean {
    return this.redact(text) !== text;
  }
}
