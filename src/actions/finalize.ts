import { mkdtempDisposable, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as core from '@actions/core';
import { uploadDecisionLog } from '../artifacts/decision-log.ts';
import { messageOf, UserError } from '../errors.ts';
import { type FinalizeOptions, finalize } from '../finalize/finalize.ts';
import { describeShortfall, headline } from '../finalize/render.ts';
import { renderAudit } from '../policy/audit.ts';
import { openDecisionLog } from '../policy/decision-log.ts';
import { booleanInput, requiredInput, runAction } from './action.ts';

/** A wrong value must neither deliver anything nor strand the label, so finalize reports it. */
function readDryRun(): Pick<FinalizeOptions, 'dryRun' | 'badInput'> {
  try {
    return { dryRun: booleanInput('dry_run') };
  } catch (error) {
    return { badInput: messageOf(error) };
  }
}

await runAction(async ({ job, log, secrets }) => {
  const token = requiredInput('job_token', "Leave it out to use the job's own token.");
  const given = core.getInput('github_token');
  for (const secret of [token, given, process.env.ACTIONS_RUNTIME_TOKEN]) secrets.add(secret);

  await using folder = await mkdtempDisposable(join(tmpdir(), 'strands-decisions-'));
  const records = join(folder.path, 'records.jsonl');
  const decisions = openDecisionLog(records, { secrets, warn: log.warn });
  const { report, summary } = await finalize({
    job,
    token,
    appToken: given === token ? '' : given,
    taskDigest: core.getInput('task_digest'),
    ...readDryRun(),
    decisions,
    host: process.env,
    secrets,
    log,
  });
  decisions.close();

  const decided = (await stat(records)).size > 0;
  core.summary.addRaw(summary, true);
  if (decided) core.summary.addEOL().addRaw(await renderAudit(records));
  await core.summary.write();
  if (decided) {
    await uploadDecisionLog(records, job, 'finalize').catch((error) => {
      log.warn(`The decision log was not uploaded: ${messageOf(error)}`);
    });
  }
  if (!report.delivered) throw new UserError(describeShortfall(report));
  log.info(headline(report));
});
