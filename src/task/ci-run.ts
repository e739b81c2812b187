import { readRuns } from '../discussion/discussion.ts';
import { UserError } from '../errors.ts';
import { WRITTEN } from '../formats/markers.ts';
import { PUSH } from '../formats/proposal.ts';
import type { RunRecord } from '../formats/status.ts';
import { type AgentTask, canWrite, type EmptyTask, targetItem } from '../formats/task.ts';
import { isBot } from '../github/bots.ts';
import { type GitHubClient, repoParams } from '../github/client.ts';
import type { CiRun } from '../github/event.ts';
import type { Job } from '../github/job.ts';
import type { GitHubReader, Item } from '../github/reader.ts';
import { issueOfBranch, isWorkBranch } from './branch.ts';
import { emptyTask } from './build.ts';
import { givenCommand, type Trigger } from './trigger.ts';

/** A run that the end of another workflow starts on a pull request, with nobody to approve it or to stop it. */

const FAILED = ['failure', 'timed_out'];
const MAX_ROUNDS = { usual: 3, most: 10 };

/**
 * The command, on the pull request whose head CI ran on. The event's own list will not do: it also holds pull
 * requests that other repositories opened from this branch.
 */
export async function ciTrigger(
  client: GitHubClient,
  job: Job,
  ciRun: CiRun,
  input: string,
): Promise<Trigger | { ignored: string }> {
  const command = givenCommand(input);
  if (!command) throw new UserError('A workflow_run event gives no command by itself. Set the input command.');
  const { head, conclusion } = ciRun;
  if (conclusion !== 'success' && !FAILED.includes(conclusion)) return { ignored: 'CI did not come to a result.' };
  if (head.repository?.toLowerCase() !== job.repository.toLowerCase()) return { ignored: 'CI ran on a fork.' };

  const here = repoParams(job.repository);
  const { data } = await client.rest.pulls.list({ ...here, state: 'open', head: `${here.owner}:${head.branch}` });
  // The oldest, since anybody may open another from the same branch. An organisation can hold a fork of its own.
  const pull = data.findLast((each) => each.head.repo?.full_name === head.repository);
  if (!pull) return { ignored: 'The branch that CI ran on has no open pull request.' };
  const { login, id } = job.event.sender ?? { login: job.actor, id: null };
  return { number: pull.number, command, actor: { login, id }, dispatched: true, ciRun };
}

/** `record` goes into the status comment. An empty Task without one is not said on the pull request. */
export interface CiRound {
  task: AgentTask | EmptyTask;
  record?: Pick<RunRecord, 'after_ci'>;
}

/** Whether the Task may run. An agent that pushes starts CI again, so it gets a number of rounds; any other gets one. */
export async function nextRound(
  github: GitHubReader,
  task: AgentTask,
  ciRun: CiRun,
  maxRounds: number,
): Promise<CiRound> {
  const nothing = (reason: string) => ({ task: emptyTask(task.repository, task.run_id, reason) });
  const { commit } = ciRun.head;
  const number = targetItem(task)?.number ?? 0;
  if (task.is_fork || task.start_commit !== commit) return nothing(`The head of #${number} has moved since CI ran.`);
  const [pull, runs] = await Promise.all([github.item(number), readRuns(github, number)]);
  if (pull.state !== 'open') return nothing(`#${number} is closed.`);
  if (!isBot(pull.author.login) && !canWrite(pull.author)) return nothing(`An outsider opened #${number}.`);

  const agent = task.agent.name;
  const earlier = runs.filter(({ run, after_ci }) => run !== task.run_id && after_ci?.agent === agent);
  // Several workflows may end on one commit, and each may be run again.
  if (earlier.some(({ after_ci }) => after_ci?.commit === commit))
    return nothing(`The ${agent} agent has been started on this commit already.`);
  // The tools withhold what strangers wrote after `commanded_at`, and so all of it.
  const started = (fact: string) => ({
    task: { ...task, prompt: `${task.prompt}\n${fact}`, commanded_at: new Date(pull.createdAt).toISOString() },
    record: { after_ci: { agent, commit } },
  });
  if (!task.agent.writes.includes(PUSH)) {
    if (earlier.some(({ delivered }) => delivered)) return nothing(`The ${agent} agent has been over #${number}.`);
    return started('Other workflows may still be running.');
  }

  if (!FAILED.includes(ciRun.conclusion)) return nothing('CI passed.');
  if (!(await isOurs(github, task, pull))) return nothing(`No run of an agent opened #${number}.`);
  const used = earlier.filter(({ after_ci, ending }) => !after_ci?.gave_up && ending?.outcome !== 'not_run').length;
  if (used < maxRounds) return started(`This is round ${used + 1} of at most ${maxRounds} to get its CI to pass.`);
  if (earlier.at(-1)?.after_ci?.gave_up) return nothing(`The rounds on #${number} are used up.`);
  const rounds = used === 1 ? '1 round' : `${used} rounds`;
  return {
    ...nothing(
      `🛑 CI fails on ${commit.slice(0, 7)} after ${rounds} of mending, so no more will start by themselves on this ` +
        'pull request. Fix it yourself, or comment `/strands` with what to try.',
    ),
    record: { after_ci: { agent, commit, gave_up: true } },
  };
}

export function parseMaxRounds(text: string): number {
  if (!text) return MAX_ROUNDS.usual;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_ROUNDS.most) return Number(text);
  throw new UserError(`The input max_rounds must be a number from 1 to ${MAX_ROUNDS.most}, not "${text}".`);
}

/** Anybody can open a pull request from one of our branches, and copy our markers into it. Nobody can forge its author. */
async function isOurs(github: GitHubReader, task: AgentTask, { number, author, body }: Item): Promise<boolean> {
  if (!isWorkBranch(task.branch_name)) return false;
  if (await github.isOwn(author.login)) return true;
  // Finalize wrote with a token of its own. A run on the repository leaves no record of that, so it takes an App.
  const issue = issueOfBranch(task);
  if (issue === null) return isBot(author.login) && WRITTEN.find(body) !== undefined;
  return (await readRuns(github, issue)).some(({ created }) => created.includes(number));
}
