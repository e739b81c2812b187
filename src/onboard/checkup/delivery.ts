import { pushRequest } from '../../commits/judge.ts';
import type { Environment } from '../../environment.ts';
import { messageOf, statusOf } from '../../errors.ts';
import type { Row } from '../../formats/checkup.ts';
import type { AgentTask } from '../../formats/task.ts';
import type { Remote } from '../../git/git.ts';
import { type GitHubClient, repoParams } from '../../github/client.ts';
import type { Policy } from '../../policy/policy.ts';
import { decideWrite } from '../../writes/admission.ts';
import { createPullRequest, SETTING } from '../../writes/kinds/create-pull-request.ts';
import { type Diagnosis, ok, problem, rowsOf, unchecked, warning } from '../diagnosis.ts';
import { mayPush, unanswered } from './token.ts';

/** The rules of a ruleset that no new branch of ours can meet, and those that only some can. */
const BLOCKING = /^(creation|update|pull_request|required_(status_checks|deployments)|workflows|merge_queue)$/;
const SELECTIVE = /_pattern$|_restriction$|^max_file/;

const ANY_FILE = 'README.md';

interface DeliveryTrial {
  task: AgentTask;
  /** The client and the remote that finalize delivers with. */
  client: GitHubClient;
  remote: Remote;
  isApp: boolean;
  policy: Promise<Policy>;
  host: Environment;
}

/** Whether a push and a pull request would be allowed. Neither is made. */
export async function checkDelivery(trial: DeliveryTrial): Promise<Row[]> {
  const rows = [rowsOf('push', () => checkPush(trial)), rowsOf('pull request', () => checkPullRequest(trial))];
  return (await Promise.all(rows)).flat();
}

async function checkPush({ task, client, remote, isApp, policy, host }: DeliveryTrial): Promise<Diagnosis[]> {
  const branch = task.branch_name;
  const { permitted, denial } = (await policy).evaluate(pushRequest(ANY_FILE, branch));
  if (!(await mayPush(remote, task, host))) return [problem(`The token may not push. ${grant('contents', isApp)}`)];

  const rules = await client
    .paginate(client.rest.repos.getBranchRules, { ...repoParams(task.repository), branch, per_page: 100 })
    .catch((error) => {
      if (statusOf(error) !== 403) throw unanswered(error);
      // A plan without rulesets says so.
      return /upgrade to/i.test(messageOf(error)) ? [] : null;
    });
  const named = (kind: RegExp) =>
    [...new Set(rules?.map(({ type }) => type).filter((type) => kind.test(type)))].join(', ');
  const [blocking, selective] = [named(BLOCKING), named(SELECTIVE)];
  const exempt = `Under Settings > Rules, leave agent-tasks/* out of it${isApp ? ', or let the App bypass it' : ''}.`;
  const diagnoses = [
    // An App may be on the ruleset's bypass list, which only an admin can see.
    ...(blocking ? [(isApp ? warning : problem)(`A ruleset stops pushes to ${branch}: ${blocking}. ${exempt}`)] : []),
    ...(selective ? [warning(`A ruleset stops some pushes to ${branch}: ${selective}. ${exempt}`)] : []),
    ...(rules ? [] : [unchecked(`The token may push, but GitHub did not show the rulesets for ${branch}.`)]),
    ...(permitted ? [] : [warning(`The policy would refuse a change to ${ANY_FILE}. ${denial}`)]),
  ];
  return diagnoses.length > 0 ? diagnoses : [ok(`The token, the rulesets and the policy allow one to ${branch}.`)];
}

async function checkPullRequest({ task, client, isApp, policy }: DeliveryTrial): Promise<Diagnosis[]> {
  const opening = { title: 'strands-command doctor', head: task.branch_name, base: task.default_branch };
  const approval = decideWrite(createPullRequest, opening, { task, policy: await policy, count: 0 });
  // From a branch into itself, so that GitHub can only refuse it. What counts is why.
  const error: unknown = await client.rest.pulls
    .create({ ...repoParams(task.repository), ...opening, head: opening.base })
    .catch((refusal) => refusal);
  if (/not permitted to create/i.test(messageOf(error)))
    return [problem(`Actions may not open one. To allow it, ${SETTING}.`)];
  if ([401, 403, 404].includes(statusOf(error) ?? 0))
    return [problem(`The token may not open one. ${grant('pull-requests', isApp)}`)];
  if (statusOf(error) !== 422) throw unanswered(error);
  const held = approval ? ' The policy holds each for approval.' : '';
  const seen = `The token has the scope, and GitHub refused a trial as invalid.${held}`;
  if (isApp) return [ok(seen)];
  // GitHub may look at the setting only once a request is valid.
  return [unchecked(`${seen} A job cannot read the setting that lets Actions open one: run strands-command doctor.`)];
}

function grant(scope: string, isApp: boolean): string {
  return `Give ${isApp ? "the App's token" : 'the finalize job'} "${scope}: write".`;
}
