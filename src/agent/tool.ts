import type * as z from 'zod';
import type { Passage } from '../formats/task.ts';

/** A bare string is the product's own text, or a workspace's. Passages say whose text they hold. */
export type ToolOutput = string | readonly (string | Passage)[];

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** Every call is checked against it before `run`. */
  schema: z.ZodType<Input>;
  /** Throws to give the model an error result with that message. */
  run(input: Input, signal: AbortSignal): Promise<ToolOutput>;
  /** A sub-agent may call it too. */
  readOnly?: boolean;
  /** The model is not told of it. A call still runs, so that the policy can refuse it by name. */
  unlisted?: boolean;
}

export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}
