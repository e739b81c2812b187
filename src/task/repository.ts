import { today } from '../budget/budget.ts';
import { signature } from '../discussion/passages.ts';
import { UserError } from '../errors.ts';
import { PUSH } from '../formats/proposal.ts';
import type { AgentTask } from '../formats/task.ts';
import type { GitHubReader, Item } from '../github/reader.ts';
import { sanitiseInbound } from '../text/inbound.ts';
import { truncate } from '../text/quote.ts';
import { closest } from '../text/spelling.ts';
import { withUpdates } from '../writes/open-items.ts';
import { type Agent, fold, RESERVED } from './agent-file.ts';
import { AGENTS_FOLDER } from './agents.ts';
import { type BranchPlan, workBranch } from './branch.ts';
import { keyed } from './conversation.ts';
import { attentionPassages, itemPassages, ownItems } from './earlier-work.ts';
import { agentNamed } from './grammar.ts';
import { systemPromptOf } from './prompts.ts';
import type { Commanded, RepositoryTrigger } from './trigger.ts';

/** The Task of a run on the repository itself. */

interface RepositoryTaskOptions {
  github: GitHubReader;
  commanded: Commanded;
  agents: readonly Agent[];
  trigger: Omit<RepositoryTrigger, 'number'>;
  /** Each of these may be empty. */
  sessionId: string;
  promptSuffix: string;
}

export async function repositoryTask(options: RepositoryTaskOptions): Promise<AgentTask> {
  const { github, commanded, trigger, sessionId, promptSuffix } = options;
  const agent = chooseAgent(trigger, options.agents);
  const [items, attention] = await Promise.all([ownItems(github, agent.name), attentionPassages(github, agent.name)]);
  const open = items.filter(({ state }) => state === 'open');
  const [plan, shown] = await Promise.all([
    planRepositoryBranch(github, commanded, agent, open),
    Promise.all(items.map((item) => itemPassages(github, item))),
  ]);
  const open_items = open.map((item) => ({
    kind: item.kind,
    number: item.number,
    title: item.title,
    ...(item.kind === 'pull_request' && { branch: item.head.branch }),
  }));
  return {
    ...commanded,
    ...plan,
    kind: 'agent',
    target: { kind: 'repository', max_open: agent.maxOpen, open_items },
    agent: {
      name: agent.name,
      writes: withUpdates(agent.writes),
      labels: agent.labels,
      ...(agent.choices && { choices: agent.choices }),
    },
    // No branch has a colon in its name, so no session of an issue or pull request has this id.
    session_id: `${agent.name}:${sessionId || 'repository'}`,
    system_prompt: systemPromptOf(agent, promptSuffix),
    prompt: repositoryPrompt({ commanded, trigger, agent, plan, items }),
    // A schedule's words are in a workflow file, and a dispatch takes write access.
    request: { source: 'the command', trusted: true, text: sanitiseInbound(`/strands ${trigger.command}`) },
    conversation: keyed([...shown.flat(), ...attention]),
    commanded_at: null,
    participants: [],
    created_items: items.map(({ number }) => number),
    created_texts: items.map(({ number, title, body }) => ({ number, title, body })),
  };
}

function chooseAgent({ command, scheduled }: RepositoryTaskOptions['trigger'], agents: readonly Agent[]): Agent {
  const [word = ''] = fold(command).split(' ');
  const named = agentNamed(command, agents) ?? agents.find(({ name }) => name === word);
  if (named?.targets.includes('repository')) return named;

  const fitting = agents.filter(({ targets }) => targets.includes('repository'));
  const keywords = fitting.flatMap((agent) => agent.keywords);
  const meant = !named && !RESERVED.includes(word) && word && closest(word, keywords);
  const needsItem = named ? `The ${named.name} agent` : RESERVED.includes(word) && `"${word}"`;
  const cause = needsItem
    ? `${needsItem} works on an issue or pull request, and this run has none.`
    : word
      ? `No agent answers to "${truncate(word, 100)}".`
      : 'The command names no agent.';
  const choice = meant
    ? `Did you mean "${meant}"?`
    : keywords.length > 0
      ? `To work on the repository, set the command to ${keywords.map((keyword) => `"${keyword}"`).join(' or ')}.`
      : `To work on the repository, commit an agent with "targets: [repository]" to ${AGENTS_FOLDER}/, and name it in the command.`;
  const otherwise =
    scheduled || meant
      ? ''
      : ' To work on an item, give its number: issue_id, or --issue in a local run, which also takes --branch.';
  throw new UserError(`${cause} ${choice}${otherwise}`);
}

/** Nothing is pushed by force, so the branch of a pull request that was merged or declined cannot be used again. */
async function planRepositoryBranch(
  github: GitHubReader,
  commanded: Commanded,
  agent: Agent,
  open: Item[],
): Promise<Omit<BranchPlan, 'session_id'>> {
  const { repository, run_id, default_branch, config_commit } = commanded;
  const plan = { base_branch: default_branch, start_commit: config_commit, is_fork: false, head_repo: null };
  if (!agent.writes.includes(PUSH)) {
    return { ...plan, branch_name: default_branch, cannot_push: `The ${agent.name} agent does not push.` };
  }
  const prefix = workBranch(`${agent.name}-`);
  const pull = open
    .filter((item) => item.kind === 'pull_request')
    .findLast(
      ({ head }) => head.repository?.toLowerCase() === repository.toLowerCase() && head.branch.startsWith(prefix),
    );
  const branch = pull?.head.branch ?? `${prefix}${run_id}`;
  return {
    ...plan,
    branch_name: branch,
    cannot_push: null,
    start_commit: (await github.branchHead(branch)) ?? config_commit,
    base_branch: pull?.base.branch ?? default_branch,
  };
}

interface RepositoryFacts {
  commanded: Commanded;
  trigger: Omit<RepositoryTrigger, 'number'>;
  agent: Agent;
  plan: Omit<BranchPlan, 'session_id'>;
  items: readonly Item[];
}

function repositoryPrompt({ commanded, trigger, agent, plan, items }: RepositoryFacts): string {
  const { repository, actor, config_commit } = commanded;
  const open = items.filter(({ state }) => state === 'open');
  const at = `at ${plan.start_commit.slice(0, 12)}`;
  const pull = open.find((item) => item.kind === 'pull_request' && item.head.branch === plan.branch_name);
  const history = pull
    ? `the head of your pull request #${pull.number}. Its base is`
    : plan.start_commit === config_commit
      ? 'new from'
      : 'which holds earlier work, and is based on';
  return [
    `${trigger.scheduled ? 'A schedule' : signature(actor)} started this run on the repository ${repository}, on ${today()}.`,
    plan.cannot_push
      ? `Checked out: the default branch ${plan.branch_name} ${at}. No commit of this run will be pushed.`
      : `Checked out: branch ${plan.branch_name} ${at}, ${history} origin/${plan.base_branch}. Your commits will be pushed to it.`,
    "Nobody is watching: your last message goes only to the run's summary. If nothing needs doing, make no write.",
    `You write only to issues and pull requests that your own runs opened, and keep at most ${agent.maxOpen} open.`,
    open.length > 0
      ? `Open now: ${open.map(({ number }) => `#${number}`).join(', ')}. Update these in place of opening the like again, and keep what people wrote in them.`
      : 'None is open now.',
    items.length > open.length && 'Do not raise again what people have declined in one that is closed.',
  ]
    .filter(Boolean)
    .join('\n');
}
