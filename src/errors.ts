/** Wrong usage or configuration. Its message names the cause and the fix, and is shown without a stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
