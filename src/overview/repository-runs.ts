import { basename } from 'node:path';
import { messageOf, statusOf } from '../errors.ts';
import { type GitHubClient, repoParams } from '../github/client.ts';
import { eventsOf, type WorkflowFile } from '../onboard/workflow-file.ts';
import { agentOf, type Installation, type Unread } from './installation.ts';
import { isInPeriod, type Period } from './period.ts';
import { type RunFacts, UNRECORDED } from './run-facts.ts';

export interface WorkflowRun {
  run: string;
  agent: string;
  facts: RunFacts;
}

const STARTERS = ['schedule', 'workflow_dispatch'];
const UNNAMED = '(unknown)';

/** A run on the repository itself leaves no status comment, so only GitHub's list of workflow runs knows of it. */
export async function repositoryRuns(
  client: GitHubClient,
  { repository, workflows, agents }: Installation,
  period: Period,
  unread: Unread,
): Promise<WorkflowRun[]> {
  const hasAgent = agents.some(({ targets }) => targets.includes('repository'));
  if (!hasAgent && !workflows.some((workflow) => eventsOf(workflow).includes('schedule'))) return [];
  const created = [period.since, period.until].map((time) => `${time.slice(0, 19)}Z`).join('..');
  const found = new Map<number, WorkflowRun>();
  for (const workflow of workflows) {
    const agent = agentOf(workflow, agents) ?? UNNAMED;
    for (const filter of filtersFor(workflow)) {
      const query = {
        ...repoParams(repository),
        workflow_id: basename(workflow.path),
        created,
        per_page: 100,
        ...filter,
      };
      try {
        let [listed, total] = [0, 0];
        for await (const { data } of client.paginate.iterator(client.rest.actions.listWorkflowRuns, query)) {
          [listed, total] = [listed + data.length, Math.max(total, data.total_count)];
          for (const { id, conclusion, created_at } of data) {
            if (conclusion === 'skipped' || !isInPeriod(period, created_at)) continue;
            const result = conclusion === null ? 'no_report' : conclusion === 'success' ? 'completed' : 'failed';
            found.set(id, { run: String(id), agent, facts: { result, ...UNRECORDED } });
          }
        }
        if (listed < total)
          unread(repository, 'runs on the repository', 'GitHub lists only 1,000. Choose a shorter period.');
      } catch (error) {
        const fix = statusOf(error) === 403 ? ' The token must be able to read Actions.' : '';
        unread(repository, 'runs on the repository', `${messageOf(error)}${fix}`);
      }
    }
  }
  return [...found.values()];
}

/** A workflow that also answers comments has a run for each, so there the list is asked for by event. */
function filtersFor(workflow: WorkflowFile): { event?: string }[] {
  const events = eventsOf(workflow);
  const starters = events.filter((event) => STARTERS.includes(event));
  return starters.length === events.length ? [{}] : starters.map((event) => ({ event }));
}
