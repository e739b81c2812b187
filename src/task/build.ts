import { attribute, entriesOf, fromTheTeam, readDiscussion, readRuns } from '../discussion/discussion.ts';
import { passage } from '../discussion/passages.ts';
import { threadsForTask } from '../discussion/thread-code.ts';
import { UserError } from '../errors.ts';
import { type AgentTask, canWrite, type EmptyTask, type Passage, type Person, type Task } from '../formats/task.ts';
import type { GitHubReader } from '../github/reader.ts';
import { GHOST } from '../github/roles.ts';
import { withoutNotification } from '../text/mail.ts';
import { codeSpan } from '../text/quote.ts';
import { loadAgents } from './agents.ts';
import { issueOfBranch, planBranch } from './branch.ts';
import { checkupTask } from './checkup.ts';
import { conversationOf } from './conversation.ts';
import { parseCommand } from './grammar.ts';
import { factsPrompt, systemPromptOf } from './prompts.ts';
import { repositoryTask } from './repository.ts';
import type { RepositoryTrigger, Trigger } from './trigger.ts';

interface BuildOptions {
  github: GitHubReader;
  runId: string;
  trigger: Trigger | RepositoryTrigger;
  /** Each of these may be empty. */
  sessionId?: string;
  promptSuffix?: string;
  orgPolicy?: string;
}

/** The Task for a command. When no agent is to run, its `reason` is the answer, in Markdown. It only reads. */
export async function buildTask(options: BuildOptions): Promise<Task> {
  const { github, runId, trigger: given, sessionId = '', promptSuffix = '', orgPolicy = '' } = options;
  const [{ repository, defaultHead, agents }, item, actor] = await Promise.all([
    readConfiguration(github),
    given.number === null ? null : github.item(given.number),
    github.person(given.actor),
  ]);
  const common = {
    version: 1,
    repository: repository.name,
    run_id: runId,
    actor,
    default_branch: repository.defaultBranch,
    config_commit: defaultHead,
    org_policy: orgPolicy,
  } as const;
  if (given.number === null || !item) {
    const checkedId = sessionId && checkedSessionId(sessionId);
    return repositoryTask({ github, commanded: common, agents, trigger: given, sessionId: checkedId, promptSuffix });
  }
  const { kind, number, title, body, author } = { ...item, ...given.snapshot };
  const target = { kind, number, title, body, author };
  const commanded = { ...common, target };
  const answer = (markdown: string) => emptyTask(repository.name, runId, markdown);

  const command = parseCommand(given.command, agents, item.kind);
  if (command.kind === 'reply') return answer(command.markdown);
  if (command.kind === 'checkup')
    return canWrite(actor) ? checkupTask(commanded) : answer(takesWrite('checked', actor));
  if (command.kind === 'approve') {
    if (!canWrite(actor)) return answer(takesWrite('approved', actor));
    if (!given.commentId || !given.commandedAt) return answer(APPROVE_BY_COMMENT);
    return { ...commanded, kind: 'approval', commanded_at: given.commandedAt };
  }

  const { agent } = command;
  // Anything more than a keyword may have been copied from the issue.
  const trigger = { ...given, onOpening: Boolean(given.onOpening) && agent.keywords.includes(given.command) };
  const [plan, discussion] = await Promise.all([
    planBranch({ github, repository, defaultHead, agent, item, trigger }),
    // No maintainer has looked at what strangers wrote before a run that CI starts.
    readDiscussion(github, item).then((whole) => (trigger.ciRun ? fromTheTeam(whole) : whole)),
  ]);
  const issue = item.kind === 'pull_request' ? issueOfBranch(plan) : null;
  const runs = [...(issue ? await readRuns(github, issue) : []), ...discussion.runs];
  const createdItems = [...new Set(discussion.runs.flatMap(({ created }) => created))];
  const mayEdit = agent.writes.some((write) => write.startsWith('update_'));
  const request = passage('command', {
    author: actor,
    body: `/strands ${withoutNotification(trigger.command)}`.trimEnd(),
  });
  const people = [actor, author, ...entriesOf(discussion).map((entry) => entry.author)];
  return {
    ...commanded,
    ...plan,
    kind: 'agent',
    agent: { name: agent.name, writes: agent.writes, choices: agent.choices, labels: agent.labels },
    session_id: sessionId ? checkedSessionId(sessionId) : plan.session_id,
    system_prompt: systemPromptOf(agent, promptSuffix),
    prompt: factsPrompt({
      repository,
      defaultHead,
      item,
      actor,
      plan,
      trigger,
      issue,
      createdItems,
      threads: discussion.threads,
    }),
    request: requestOf(request, trigger),
    conversation: conversationOf({
      target: await attribute(github, runs, target),
      discussion: {
        ...discussion,
        threads: await threadsForTask(discussion.threads, { github, commit: defaultHead, orgPolicy }),
      },
      runs,
      agent: agent.name,
      trigger,
      isFork: plan.is_fork,
    }),
    commanded_at: trigger.commandedAt ?? null,
    participants: [...new Set(people.map(({ login }) => login))].filter((login) => login !== GHOST.login),
    created_items: createdItems,
    reported_runs: runs.filter(({ finished }) => finished).map(({ run, delivered }) => ({ id: run, delivered })),
    ...(mayEdit && createdItems.length > 0 && { created_texts: await textsOf(github, createdItems) }),
  } satisfies AgentTask;
}

export function emptyTask(repository: string, runId: string, reason: string): EmptyTask {
  return { version: 1, kind: 'none', repository, run_id: runId, reason };
}

/** Whoever set CI off, or opened the issue, did not write the command. */
function requestOf(request: Passage, { ciRun, onOpening, dispatched }: Trigger): Passage {
  if (ciRun || onOpening) return { ...request, source: "the workflow's command", trusted: true };
  return dispatched ? { ...request, trusted: true } : request;
}

/** All of it comes from one commit of the default branch. */
async function readConfiguration(github: GitHubReader) {
  const repository = await github.repository();
  const defaultHead = await github.branchHead(repository.defaultBranch);
  if (!defaultHead) {
    throw new UserError(
      `The default branch ${repository.defaultBranch} is not there. If the repository is empty, make a first ` +
        'commit. If the branch was renamed, give the command again.',
    );
  }
  return { repository, defaultHead, agents: await loadAgents(github, defaultHead) };
}

/** An item may have been deleted or moved since a run created it. */
async function textsOf(github: GitHubReader, numbers: readonly number[]) {
  const gone = (error: unknown) => (error instanceof UserError ? [] : Promise.reject(error));
  const items = await Promise.all(numbers.map((number) => github.item(number).catch(gone)));
  return items.flat().map(({ number, title, body }) => ({ number, title, body }));
}

function checkedSessionId(id: string): string {
  if (/^\P{C}{1,200}$/u.test(id)) return id;
  throw new UserError('The session id must be one line of at most 200 characters. Leave it empty for the usual one.');
}

const APPROVE_BY_COMMENT =
  'Nothing was approved. An approval covers what was shown before it, so give `/strands approve` as a comment.';

function takesWrite(done: string, { login }: Person): string {
  return `Nothing was ${done}. That takes write access, which GitHub does not show for ${codeSpan(login)}.`;
}
