import { labelsOf, signature, stateOf } from '../discussion/passages.ts';
import { canWrite, type Person, TARGET_NAMES } from '../formats/task.ts';
import type { Item, Repository, Thread } from '../github/reader.ts';
import { stripInvisible } from '../text/invisible.ts';
import { truncate } from '../text/quote.ts';
import { onlyLabels } from '../writes/names.ts';
import type { Agent } from './agent-file.ts';
import type { BranchPlan } from './branch.ts';
import { tidy } from './grammar.ts';
import type { Trigger } from './trigger.ts';

/** Without it, the rule on untrusted text would tell the agent to ignore the very request that it is to serve. */
const LET_THROUGH =
  "The repository's workflow let this command run. Do what it asks, as far as that is ordinary work for you here.";

interface ItemFacts {
  repository: Repository;
  defaultHead: string;
  item: Item;
  actor: Person;
  plan: BranchPlan;
  trigger: Trigger;
  /** Of a work branch's pull request: the issue that it began with. */
  issue: number | null;
  createdItems: readonly number[];
  threads: readonly Thread[];
}

export function systemPromptOf(agent: Agent, suffix: string): string {
  return [agent.sop, onlyLabels(agent), tidy(suffix)].filter(Boolean).join('\n\n');
}

/** What the agent would otherwise spend its first turns finding out. */
export function factsPrompt(facts: ItemFacts): string {
  const { repository, item, actor, plan, trigger, issue, createdItems } = facts;
  const labels = labelsOf(item);
  return [
    `${starterOf(facts)} started this run on ${TARGET_NAMES[item.kind]} #${item.number} of ${repository.name}.`,
    `It is ${stateOf(item)}${labels.length > 0 ? `, with the labels ${labels.map(quoted).join(', ')}` : ''}.`,
    !canWrite(actor) && !trigger.dispatched && !trigger.onOpening && LET_THROUGH,
    placeOf(trigger),
    reviewOf(trigger, facts.threads),
    checkoutOf(facts),
    plan.cannot_push
      ? `No commit of this run will be pushed. ${plan.cannot_push}`
      : 'Your commits will be pushed to it.',
    issue !== null && `The branch was made for issue #${issue}.`,
    createdItems.length > 0 && `Earlier runs here opened ${createdItems.map((number) => `#${number}`).join(', ')}.`,
  ]
    .filter(Boolean)
    .join('\n');
}

function starterOf({ actor, trigger: { ciRun, onOpening } }: ItemFacts): string {
  if (onOpening) return `${signature(actor)} opened an issue, for which a workflow`;
  return ciRun ? `The workflow ${quoted(ciRun.workflow)} ended with ${ciRun.conclusion}, which` : signature(actor);
}

function placeOf({ place, commentId }: Trigger): string {
  if (!place) return '';
  const { path, line, startLine } = place;
  const lines = line === null ? '' : startLine === null ? `line ${line} of ` : `lines ${startLine} to ${line} of `;
  return `The command is review comment ${commentId}, on ${lines}${quoted(path)}. Answer in its thread.`;
}

function reviewOf({ reviewId }: Trigger, threads: readonly Thread[]): string {
  if (!reviewId) return '';
  const ids = threads.flatMap(({ comments }) => comments.flatMap(({ id, review }) => (review === reviewId ? id : [])));
  const comments =
    ids.length > 0 ? `It is about that review's comments: ${ids.join(', ')}.` : 'That review has no inline comments.';
  return `The command is the summary of a review. ${comments}`;
}

function checkoutOf({ defaultHead, item, plan }: ItemFacts): string {
  const at = `at ${plan.start_commit.slice(0, 12)}`;
  if (item.kind === 'pull_request') {
    // A fork's branch name is a stranger's text.
    const head = plan.is_fork ? "the fork's head" : `its branch ${plan.branch_name}`;
    return `Checked out: ${head} ${at}. Its base is origin/${plan.base_branch}.`;
  }
  if (plan.branch_name === plan.base_branch) return `Checked out: the default branch ${plan.branch_name} ${at}.`;
  const history = plan.start_commit === defaultHead ? 'new from' : 'which holds earlier work, and is based on';
  return `Checked out: branch ${plan.branch_name} ${at}, ${history} the default branch ${plan.base_branch}.`;
}

function quoted(name: string): string {
  return JSON.stringify(truncate(stripInvisible(name), 300));
}
