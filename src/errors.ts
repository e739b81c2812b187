/** Wrong usage or configuration. Its message names the cause and the fix, and is shown without a stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}

/** Something from the agent's job that is not accepted. Its message names what, and why. */
export class Refusal extends UserError {
  override name = 'Refusal';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
