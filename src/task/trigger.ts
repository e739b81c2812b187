import * as z from 'zod';
import { UserError } from '../errors.ts';
import { isBot, isListedBot } from '../github/bots.ts';
import { itemNumber } from '../github/item-number.ts';
import type { Job } from '../github/job.ts';
import type { Account } from '../github/roles.ts';
import { commandText, tidy } from './grammar.ts';

/** A command, with all that its event recorded about the moment when it was given. */
export interface Trigger {
  number: number;
  /** The text after `/strands`. */
  command: string;
  actor: Account;
  /** GitHub lets only people and tokens with write access dispatch a workflow, so these words are trusted. */
  dispatched?: boolean;
  /** The comment that gave the command. */
  commentId?: number;
  /** The place of that comment, if it is a review comment. */
  place?: { path: string; line: number | null; startLine: number | null };
  commandedAt?: string;
  snapshot?: { title: string; body: string };
  /** The commit that a fork's pull request is pinned to. */
  headCommit?: string;
}

export interface TriggerInputs {
  issueId: string;
  command: string;
  /** Logins, with commas or spaces between them. `[bot]` may be left off. */
  allowedBots: string;
}

const User = z.object({
  login: z.string(),
  id: z.number().int().nullable().default(null),
  type: z.string().optional(),
});

const Item = z.object({
  number: z.number().int(),
  title: z.string().optional(),
  body: z.string().nullish(),
  updated_at: z.string().optional(),
  head: z.object({ sha: z.string() }).optional(),
});

const Comment = z.object({
  id: z.number().int(),
  body: z.string(),
  user: User,
  /** When it appeared. One that was drafted in a review was created earlier. */
  updated_at: z.string(),
  path: z.string().optional(),
  line: z.number().int().nullable().default(null),
  start_line: z.number().int().nullable().default(null),
});

const Event = z.object({
  action: z.string().optional(),
  issue: Item.optional(),
  pull_request: Item.optional(),
  sender: User.optional(),
});

const COMMENT_EVENTS = ['issue_comment', 'pull_request_review_comment'];

/** The command in this job's event and inputs, or why it holds none. */
export function readTrigger(job: Job, inputs: TriggerInputs): Trigger | { ignored: string } {
  const event = Event.parse(job.event);
  const item = event.issue ?? event.pull_request;
  const comment = COMMENT_EVENTS.includes(job.eventName)
    ? z.object({ comment: Comment }).parse(job.event).comment
    : null;
  const { login, id } = comment?.user ?? event.sender ?? { login: job.actor, id: null };

  // Some workflows pass the comment itself as `command`.
  const fromComment = comment !== null && ['', tidy(comment.body)].includes(tidy(inputs.command));
  const command = fromComment ? commandText(comment.body) : givenCommand(inputs.command);
  if (command === null) return { ignored: 'This is not a /strands command.' };
  if (comment && event.action !== 'created') return { ignored: 'Only a new comment gives a command.' };
  if (comment && (comment.user.type === 'Bot' || isBot(login)) && !isListedBot(login, inputs.allowedBots)) {
    return { ignored: `${login} is a bot. To let it give commands, list it in allowed_bots.` };
  }

  const number = inputs.issueId.trim()
    ? itemNumber(inputs.issueId, 'issue_id')
    : (fromComment || command) && item?.number;
  if (!number) {
    throw new UserError(`A ${job.eventName} event gives no command by itself. Set the inputs issue_id and command.`);
  }
  const trigger: Trigger = { number, command, actor: { login, id }, dispatched: job.eventName === 'workflow_dispatch' };
  const moment = comment?.updated_at ?? (number === item?.number ? item.updated_at : undefined);
  if (moment) trigger.commandedAt = new Date(moment).toISOString();
  if (number !== item?.number) return trigger;

  if (item.title !== undefined) trigger.snapshot = { title: item.title, body: item.body ?? '' };
  // A comment's payload is made a moment after the comment, and a push can slip in between.
  if (item.head && !comment) trigger.headCommit = item.head.sha;
  if (fromComment) trigger.commentId = comment.id;
  if (comment?.path) trigger.place = { path: comment.path, line: comment.line, startLine: comment.start_line };
  return trigger;
}

/** An input may hold the command with or without `/strands`, but `/strands-ts review` is for somebody else. */
function givenCommand(input: string): string | null {
  return /^\s*\/strands/i.test(input) ? commandText(input) : tidy(input);
}
