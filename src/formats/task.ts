import * as z from 'zod';
import { Choices } from './choices.ts';
import { digestOf } from './digest.ts';

export const CommitId = z.string().regex(/^[0-9a-f]{40}$/);

/** Text for the model, with where it came from. What is not trusted is fenced, and taints the session. */
export const Passage = z.object({
  /** For example `comment 41 by @ada (write)`. */
  source: z.string(),
  trusted: z.boolean(),
  /** A run that had read untrusted text wrote it, or some of it. */
  by_untrusted_run: z.literal(true).optional(),
  text: z.string(),
});
export type Passage = z.infer<typeof Passage>;

export const Person = z.object({
  login: z.string(),
  /** Null for a deleted account, and in a local run. */
  id: z.number().int().nullable(),
  /** The base role in this repository, whatever a custom role is called. */
  role: z.enum(['admin', 'maintain', 'write', 'triage', 'read', 'none']),
});
export type Person = z.infer<typeof Person>;

export function canWrite({ role }: Pick<Person, 'role'>): boolean {
  return role === 'admin' || role === 'maintain' || role === 'write';
}

/** The issue or pull request that was commented on, as it stood at the command. */
export const ItemTarget = z.object({
  kind: z.enum(['issue', 'pull_request']),
  number: z.number().int().positive(),
  title: z.string(),
  /** Exactly as GitHub stores it, so that finalize can tell whether a person has edited it since. */
  body: z.string(),
  author: Person,
});
export type ItemTarget = z.infer<typeof ItemTarget>;

/** Of a run that a schedule or a dispatch started on no item. */
export const RepositoryTarget = z.object({
  kind: z.literal('repository'),
  /** The most issues and pull requests that the agent may have open. */
  max_open: z.number().int().positive(),
  /** Those that it has open, with each pull request's head branch. */
  open_items: z.array(
    ItemTarget.pick({ kind: true, number: true, title: true }).extend({ branch: z.string().optional() }),
  ),
});
export type RepositoryTarget = z.infer<typeof RepositoryTarget>;

export const Target = z.discriminatedUnion('kind', [ItemTarget, RepositoryTarget]);
export type Target = z.infer<typeof Target>;

/** Null for a run on the repository. */
export function targetItem({ target }: { target: Target }): ItemTarget | null {
  return target.kind === 'repository' ? null : target;
}

/** For a log: `#12`, or `the repository`. */
export function targetName({ target }: { target: Target }): string {
  return target.kind === 'repository' ? 'the repository' : `#${target.number}`;
}

const Common = z.object({
  version: z.literal(1),
  /** `owner/name`. */
  repository: z.string(),
  run_id: z.string(),
});

const Commanded = Common.extend({
  actor: Person,
  target: Target,
  default_branch: z.string(),
  /** The default branch's head at the command. All configuration is read from it. */
  config_commit: CommitId,
  org_policy: z.string(),
});

export const AgentTask = Commanded.extend({
  kind: z.literal('agent'),
  /** `/strands doctor`: checks run in the agent's place, and nothing is delivered. */
  checkup: z.literal(true).optional(),
  agent: z.object({
    name: z.string(),
    /** Names of write tools, and `push`. */
    writes: z.array(z.string()),
    choices: Choices.optional(),
    /** The only labels that it may add or remove, if its file lists any. */
    labels: z.array(z.string()).optional(),
  }),
  /** The branch that the agent works on and, unless `cannot_push` is set, that finalize pushes. */
  branch_name: z.string(),
  /** Why no commit of this run can be pushed (a fork, a closed pull request, an agent without `push`), or null. */
  cannot_push: z.string().nullable(),
  start_commit: CommitId,
  /** The pull request's base branch; on an issue, the default branch. */
  base_branch: z.string(),
  is_fork: z.boolean(),
  /** The fork's `owner/name`. Null for this repository's own branches, and for a deleted fork. */
  head_repo: z.string().nullable(),
  session_id: z.string(),
  /** The SOP and `system_prompt_suffix`. Never anybody's comment. */
  system_prompt: z.string(),
  /** The facts of this run, written by the parser. It quotes nobody. */
  prompt: z.string(),
  /** What was asked, in the words of whoever asked. */
  request: Passage,
  /** The item and its discussion, oldest first. A `key` changes with its text: a session is given each key once. */
  conversation: z.array(Passage.extend({ key: z.string() })),
  /** When the command was given, or null if its event has no time. Strangers' later words are kept from the agent. */
  commanded_at: z.iso.datetime().nullable().default(null),
  /** Logins that have taken part, and so may be mentioned. */
  participants: z.array(z.string()),
  /** Issues and pull requests that earlier runs for this target created; on the repository, this agent's. */
  created_items: z.array(z.number().int().positive()),
  /** Earlier runs here that got as far as a Report, and whether all their work arrived. */
  reported_runs: z.array(z.object({ id: z.string(), delivered: z.boolean() })).optional(),
  /** How those stood at the command, for an agent that may edit them. */
  created_texts: z.array(ItemTarget.pick({ number: true, title: true, body: true })).optional(),
});
export type AgentTask = z.infer<typeof AgentTask>;

/** `/strands approve`: no agent runs, and finalize applies what an earlier run held. */
export const ApprovalTask = Commanded.extend({
  kind: z.literal('approval'),
  target: ItemTarget,
  /** Only what was shown before this time is approved. */
  commanded_at: z.iso.datetime(),
});
export type ApprovalTask = z.infer<typeof ApprovalTask>;

/** Nothing to run: help, a bot, a misspelt keyword, or no command at all. */
export const EmptyTask = Common.extend({ kind: z.literal('none'), reason: z.string() });
export type EmptyTask = z.infer<typeof EmptyTask>;

export const Task = z.discriminatedUnion('kind', [AgentTask, ApprovalTask, EmptyTask]);
export type Task = z.infer<typeof Task>;

/** The same for a Task and for its copy read back from an artifact: parsing puts the keys in the schema's order. */
export function taskDigest(task: Task): string {
  return digestOf(JSON.stringify(Task.parse(task)));
}

export const TARGET_NAMES = { issue: 'issue', pull_request: 'pull request', repository: 'repository' };
