import { attachmentFor } from '../../src/finalize/evidence.ts';
import { renderReport } from '../../src/finalize/render.ts';
import { CREATED, defineMarker, WRITTEN, withMarkers } from '../../src/formats/markers.ts';
import { NO_USAGE } from '../../src/formats/proposal.ts';
import { emptyReport } from '../../src/formats/report.ts';
import { ACTIONS_ACCOUNT } from '../../src/github/accounts.ts';
import { Run } from '../support/actions/run.ts';
import { shippedWorkflow } from '../support/actions/workflow.ts';

const STATUS = defineMarker('status');
export const COMMIT = 'a1b2c3d'.padEnd(40, '0');
export const pinned = (text) => text.replaceAll('OWNER/REPO', 'acme/strands').replaceAll('@REF', `@${COMMIT} # v0.2.0`);
export const INSTALLED = { '.github/workflows/strands-command.yml': pinned(shippedWorkflow()) };
export const WEEKLY = {
  '.github/strands/agents/weekly.sop.md':
    '---\ndescription: Looks around.\nkeywords: [look]\ntargets: [repository]\nwrites: [create_issue]\n---\nLook around.\n',
  '.github/workflows/weekly.yml': pinned(`on: { schedule: [{ cron: "0 6 * * 1" }], workflow_dispatch: {} }
jobs:
  parse:
    steps:
      - uses: OWNER/REPO/action-input-parser@REF
        with: { command: look }
`),
};

/** What a finished run leaves on an item, without the cost of running it. */
export function leaveStatus(
  item,
  {
    agent = 'implementer',
    outcome = 'completed',
    tokens = 1000,
    usd = 1,
    refusals = [],
    created = [],
    user = ACTIONS_ACCOUNT,
    message = 'Done.',
    ...record
  } = {},
) {
  const run = String(item.repo.github.nextId());
  const delivered = outcome === 'completed' || outcome === 'handed_off';
  const usage = { ...NO_USAGE, turns: 5, output_tokens: tokens, cost_usd: usd };
  const report = { ...emptyReport(agent, { message }), outcome, usage, delivered };
  const text = renderReport(report, { room: 60_000, sanitise: String, runUrl: `${item.repo.url}/actions/runs/${run}` });
  const status = {
    run,
    attempt: 1,
    agent,
    finished: true,
    delivered,
    ending: { outcome, tokens, usd, refusals },
    ...record,
  };
  return item.comment(withMarkers(text, STATUS.write(status), CREATED.write({ items: created })), user);
}

/** A pull request of a run's. Unless it stays open, the repository's branch `topic` can serve for the next. */
export function leavePull(repo, state, result = 'passed', user = ACTIONS_ACCOUNT) {
  if (!repo.branch('topic')) repo.commit({ branch: 'topic' });
  const checks = [{ command: 'npm test', chosen_by: 'repository', result, output: '' }];
  const evidence = {
    commit: COMMIT,
    checks,
    new_tests: 'none',
    changed_tests: [],
    changed_checks: [],
    never_opened: [],
  };
  const body = attachmentFor(evidence, COMMIT, false).description('A fix.');
  const pull = repo.openPull({
    head: 'topic',
    user,
    body: withMarkers(body, WRITTEN.write({ key: 'k', untrusted: false })),
  });
  if (state !== 'open') pull.close();
  if (state === 'merged') pull.mergedAt = pull.closedAt;
  return pull;
}

export function leaveWorkflowRun(repo, file, name, conclusion) {
  return Object.assign(new Run(repo, { name }), { file, conclusion });
}
