import { evidenceBlock, reproductionBlock } from '../evidence/markdown.ts';
import { type Evidence, isFailing, MAX_COMMAND_LENGTH, MAX_OUTPUT_LENGTH, verdictOf } from '../formats/evidence.ts';
import type { PushResult } from '../formats/report.ts';
import { type GitHubClient, repoParams } from '../github/client.ts';
import type { Standing } from '../policy/standing.ts';
import { FRAME_LENGTH, withEvidence, withoutEvidence } from '../text/evidence-block.ts';
import { truncate } from '../text/quote.ts';
import { closingsIn } from '../text/references.ts';
import type { Secrets } from '../text/secrets.ts';
import { splice } from '../text/splice.ts';
import { MAX_BODY_LENGTH } from '../writes/fields.ts';
import type { Attachment } from '../writes/kind.ts';

/** Only finalize writes evidence on GitHub. */

/** The agent's job made it, so each text in it is redacted and bounded again. */
export function cleaned(evidence: Evidence, secrets: Secrets): Evidence {
  const clean = (text: string, max: number) => truncate(secrets.redact(text), max);
  const paths = (all: string[]) => all.map((path) => clean(path, 300));
  return {
    ...evidence,
    checks: evidence.checks.map((check) => ({
      ...check,
      command: clean(check.command, MAX_COMMAND_LENGTH),
      output: clean(check.output, MAX_OUTPUT_LENGTH * 2),
    })),
    changed_tests: paths(evidence.changed_tests),
    changed_checks: paths(evidence.changed_checks),
    never_opened: paths(evidence.never_opened),
    added_files: evidence.added_files.map(({ path, text }) => ({
      path: clean(path, 300),
      text: clean(text, MAX_OUTPUT_LENGTH),
    })),
  };
}

/** The verdicts alone. The agent wrote its commands and files, and its code wrote the output. */
export function withoutWords(evidence: Evidence): Evidence {
  const checks = evidence.checks.map((check) => ({
    ...check,
    command: check.chosen_by === 'agent' ? '(not shown)' : check.command,
    output: "Not shown, since the policy holds or refuses the agent's last message.",
  }));
  return { ...evidence, checks, added_files: [] };
}

/** What the writes of a run with these commits and this evidence are sent with. */
export function attachmentFor(evidence: Evidence | null, commit: string, isReproduction: boolean): Attachment {
  return {
    isFailing: isFailing(evidence),
    description: (body) => described(body, evidence, commit),
    comment: (text) =>
      evidence && isReproduction ? `${text}\n\n${reproductionBlock(evidence, MAX_BODY_LENGTH - text.length)}` : text,
  };
}

function described(body: string, evidence: Evidence | null, commit: string): string {
  const block = evidenceBlock(evidence, commit, MAX_BODY_LENGTH - withoutEvidence(body).length - FRAME_LENGTH);
  // A squash merge can make the description a commit message, where a closing keyword counts even in code.
  const disarmed = splice(
    block,
    closingsIn(block).map(({ breakAt }) => ({ start: breakAt, end: breakAt, text: '\u200b' })),
  );
  return withEvidence(body, disarmed, verdictOf(evidence) === 'passed');
}

/** Replaces the evidence of the pull request that these commits joined, unless newer ones have joined it since. */
export async function showOnPullRequest(
  number: number,
  push: PushResult,
  attachment: Attachment,
  { task }: Standing,
  client: GitHubClient,
): Promise<void> {
  const pull = { ...repoParams(task.repository), pull_number: number };
  const { data } = await client.rest.pulls.get(pull);
  // GitHub takes a moment to show a push on its pull request.
  const ours = [task.start_commit, ...push.commits.map(({ id }) => id)];
  if (!ours.includes(data.head.sha)) return;
  const body = attachment.description(data.body ?? '');
  if (body.trimEnd() !== data.body?.replaceAll('\r\n', '\n').trimEnd())
    await client.rest.pulls.update({ ...pull, body });
}
