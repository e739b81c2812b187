import { BOX_CONFIG_PATH } from '../box/config/repository.ts';
import type { Evidence } from '../formats/evidence.ts';
import { codeBlock, codeSpan, details, truncate } from '../text/quote.ts';
import { byOutput, findingsOf, NOTHING_VERIFIED, summaryOf } from './findings.ts';

/** Evidence as Markdown. Commands, paths and output are the agent's or the project's text, and stay in code. */

const show = (text: string) => codeSpan(truncate(text, 160));

/** Output goes first when there is no `room` for it, and then the list. */
export function evidenceBlock(evidence: Evidence | null, commit: string, room: number): string {
  if (!evidence) {
    return `### ⚠️ Evidence: ${NOTHING_VERIFIED}\n\nNo check was run on ${commit.slice(0, 8)}. A run that is not cancelled runs those that \`check\` names in \`${BOX_CONFIG_PATH}\`.`;
  }
  const { mark, text } = summaryOf(evidence);
  const heading = `### ${mark} Evidence: ${text}`;
  const source = `<sub>Run by strands-command on a fresh checkout of ${evidence.commit.slice(0, 8)}. The model did not write this.</sub>`;
  const list = findingsOf(evidence, show)
    .map((finding) => `- ${finding.mark} ${finding.text}`)
    .join('\n');
  const output = details('Output', transcript(evidence, Math.min(room / 2, 8000)));
  const forms = [
    [heading, list, output, source],
    [heading, list, source],
  ].map((parts) => parts.join('\n\n'));
  return forms.find(({ length }) => length <= room) ?? `${heading}\n\n${source}`;
}

/** The run by which a bug counts as reproduced. */
export function reproductionBlock(evidence: Evidence, room: number): string {
  const share = Math.min(room, 24_000) / 4;
  const files = evidence.added_files.map(({ path, text }) =>
    details(truncate(path, 120), codeBlock(truncate(text, Math.floor(share / evidence.added_files.length)))),
  );
  const source = `<sub>Run by strands-command on a fresh checkout of ${evidence.commit.slice(0, 8)}. The agent wrote the commands${files.length > 0 ? ' and these files' : ''}, and not the output.</sub>`;
  const heading = '### Evidence: the reproduction fails in a fresh box';
  const whole = [heading, ...files, transcript(evidence, share * 2), source].join('\n\n');
  return whole.length <= room ? whole : `${heading}\n\n${source}`;
}

/** The room goes to the checks that did not pass. An output's start holds its cause, and its end the summary. */
function transcript({ checks }: Evidence, room: number): string {
  const failing = byOutput(checks.filter(({ result }) => result !== 'passed'));
  const small = Math.max(Math.floor(Math.min(room / checks.length / 2, 600)), 2);
  const large = Math.max(Math.floor(room / 2 / failing.length), 2);
  const parts = byOutput(checks).map(({ commands, output }) => {
    const hasFailed = failing.some((each) => each.output === output);
    const shown = hasFailed ? ends(output, large >> 1, large >> 1) : ends(output, 0, small);
    return [...commands.map((command) => `$ ${truncate(command, hasFailed ? large : small)}`), shown]
      .join('\n')
      .trimEnd();
  });
  return codeBlock(parts.join('\n\n'));
}

function ends(text: string, first: number, last: number): string {
  if (text.length <= first + last) return text;
  return `${text.slice(0, first)}\n[…]\n${text.slice(-last)}`.trimStart().toWellFormed();
}
