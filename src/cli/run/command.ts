import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Progress } from '../../agent/agent.ts';
import { localSettings } from '../../agent/settings.ts';
import { messageOf, UserError } from '../../errors.ts';
import { deliver } from '../../finalize/deliver.ts';
import { emptyReport } from '../../formats/report.ts';
import { targetName } from '../../formats/task.ts';
import { gitDirOf, userAddress } from '../../git/checkout.ts';
import { MAINTAINER } from '../../github/local-reader.ts';
import { openDecisionLog } from '../../policy/decision-log.ts';
import { cancellation } from '../../run/cancellation.ts';
import { makeStateDir } from '../../run/state-dir.ts';
import { buildTask } from '../../task/build.ts';
import { commandText } from '../../task/grammar.ts';
import { Secrets } from '../../text/secrets.ts';
import type { LocalContext, RunFlags } from './context.ts';
import { type Exchange, jsonOf, jsonOfError } from './json.ts';
import { openLocalGitHub } from './local-github.ts';
import { diffOf, type LocalResult, showResult } from './result.ts';
import { printer, watcher } from './terminal.ts';

const NOT_A_COMMAND = 'This is not a command. One starts with /strands, as in "/strands implement".';
const NOTHING_HELD = 'A local run keeps no held writes, so there is nothing to approve.';

/** Runs `strands-command run`, and gives its exit status. */
export async function runLocalCommand(comment: string, flags: RunFlags): Promise<number> {
  const secrets = new Secrets();
  const { log, show } = watcher(secrets);
  const toolCalls: Exchange['toolCalls'] = [];
  const onProgress = (progress: Progress) => {
    if (flags.json && progress.type === 'result') toolCalls.push(progress.call);
    show(progress);
  };
  const context = {
    host: process.env,
    serverUrl: process.env.GITHUB_SERVER_URL || 'https://github.com',
    secrets,
    log,
  };
  try {
    const result = await runLocally(comment, flags, context, onProgress);
    if (flags.json) console.log(jsonOf(result.report, { prompt: result.prompt, records: result.records, toolCalls }));
    else showResult(result, printer(process.stdout, secrets));
    return result.report.delivered ? 0 : 1;
  } catch (error) {
    if (flags.json) console.log(jsonOfError(secrets.redact(messageOf(error))));
    throw error;
  }
}

/** Parse, run and finalize, as the workflow's jobs do, with the user's repository in GitHub's place. */
async function runLocally(
  comment: string,
  flags: RunFlags,
  context: LocalContext,
  onProgress: (progress: Progress) => void,
): Promise<LocalResult> {
  const { host, serverUrl, secrets, log } = context;
  if (flags.session?.trim() === '') throw new UserError('--session needs an id.');
  const { git, github, number } = await openLocalGitHub(flags, context);
  const command = commandText(comment);
  if (command === null) return nothingRan(NOT_A_COMMAND);
  const task = await buildTask({
    github,
    runId: 'local',
    trigger: { number, command, actor: MAINTAINER },
    sessionId: flags.session ?? '',
  });
  if (task.kind !== 'agent') return nothingRan(task.kind === 'none' ? task.reason : NOTHING_HELD);
  if (task.checkup) return nothingRan('`/strands doctor` checks a workflow run. Here, run `strands-command doctor`.');

  const kept = join(await gitDirOf(git), 'strands');
  const sessionDir = flags.session || number === null ? join(kept, 'sessions') : undefined;
  const settings = await localSettings({
    model: flags.model,
    effort: flags.effort,
    maxTurns: flags.maxTurns,
    contextTokens: flags.contextTokens,
    choices: task.agent.choices,
    sessionDir,
    host,
    secrets,
  });
  const { run } = await import('../../run/run.ts');

  await mkdir(kept, { recursive: true });
  await using cleanUp = new AsyncDisposableStack();
  const state = cleanUp.use(await makeStateDir());
  const records = join(kept, 'records.jsonl');
  const decisions = openDecisionLog(records, { secrets, warn: log.warn });
  cleanUp.defer(() => decisions.close());

  const title = task.target.kind === 'repository' ? '.' : `: ${task.target.title}`;
  log.info(`The ${task.agent.name} agent takes ${targetName(task)}${title}`);
  const remote = { url: git.dir };
  const { proposal, prompt } = await run({
    task,
    github,
    remote,
    serverUrl,
    settings: Promise.resolve(settings),
    workspace: git.dir,
    keepInstalled: false,
    writesInThisJob: false,
    mayRepairBox: false,
    stateDir: state.path,
    cleanUp,
    decisions,
    host,
    secrets,
    log,
    signal: cancellation(),
    onProgress,
  });
  const address = await userAddress(git.dir, host);
  const report = await deliver({
    task,
    proposal,
    github,
    remote,
    serverUrl,
    push: true,
    address,
    decisions,
    host,
    secrets,
    log,
  });
  return { report, prompt, records, diff: flags.json ? '' : await diffOf(git, task.start_commit, report.push) };
}

function nothingRan(message: string): LocalResult {
  return { report: emptyReport(null, { message }), prompt: '', records: null, diff: '' };
}
