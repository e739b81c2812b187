import * as z from 'zod/mini';

const Account = z.object({ login: z.string(), type: z.optional(z.string()) });

const PullRequest = z.object({
  number: z.number(),
  draft: z.optional(z.boolean()),
  head: z.optional(
    z.object({ sha: z.string(), ref: z.string(), repo: z.nullish(z.object({ full_name: z.string() })) }),
  ),
});

/** The part of any event's payload that bears on who may start a run, and on which commit. */
export const Event = z.object({
  sender: z.optional(Account),
  comment: z.optional(z.object({ created_at: z.optional(z.string()), user: z.nullish(Account) })),
  issue: z.optional(z.object({ number: z.number(), pull_request: z.optional(z.unknown()) })),
  pull_request: z.optional(PullRequest),
});
export type Event = z.infer<typeof Event>;
