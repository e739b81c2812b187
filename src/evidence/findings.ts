import { type Check, type Evidence, verdictOf } from '../formats/evidence.ts';

/** Evidence in words: the same sentences for the pull request, the terminal and the agent. */

export interface EvidenceLine {
  mark: '✅' | '❌' | '⚠️';
  text: string;
}

/** `show` makes a command or a path safe for where the sentence goes. */
type Show = (text: string) => string;

const MAX_NAMED = 5;
const CHECKS_PASS = 'the checks pass';

const RESULTS: Record<Check['result'], EvidenceLine> = {
  passed: { mark: '✅', text: 'passed' },
  failed: { mark: '❌', text: 'failed' },
  failed_before: { mark: '⚠️', text: 'fails, and failed before this run too' },
  not_run: { mark: '⚠️', text: 'gave no verdict' },
};

const NOTES: Record<NonNullable<Check['note']>, EvidenceLine> = {
  passes_on_base: { mark: '❌', text: 'It passes on the base branch.' },
  other_failures: { mark: '⚠️', text: 'Some of its failures seem to be new.' },
};

const NEW_TESTS: Record<Evidence['new_tests'], EvidenceLine> = {
  fail_without_change: { mark: '✅', text: 'The new tests fail without the rest of the change.' },
  pass_without_change: {
    mark: '⚠️',
    text: 'The new tests pass without the rest of the change, so they do not show that it works.',
  },
  unknown: { mark: '⚠️', text: 'Whether a new test fails without the change is unknown.' },
  none: { mark: '⚠️', text: 'No test was added or changed.' },
};

export function summaryOf(evidence: Evidence): EvidenceLine {
  const verdict = verdictOf(evidence);
  if (verdict === 'failed') return { mark: '❌', text: 'a check failed' };
  if (verdict === 'none') {
    if (evidence.checks.some(({ note }) => note)) return { mark: '⚠️', text: 'a check seems to have new failures' };
    const failedBefore = evidence.checks.some(({ result }) => result === 'failed_before');
    return { mark: '⚠️', text: failedBefore ? 'a check fails, and did before' : 'a check gave no verdict' };
  }
  const { new_tests, changed_tests, changed_checks, never_opened } = evidence;
  const isDoubtful =
    new_tests === 'pass_without_change' || [changed_tests, changed_checks, never_opened].flat().length > 0;
  return isDoubtful ? { mark: '⚠️', text: `${CHECKS_PASS}, but look closer` } : { mark: '✅', text: CHECKS_PASS };
}

function findingOf({ command, chosen_by, result, note, output }: Check, show: Show): EvidenceLine {
  const chooser = chosen_by === 'agent' ? ' (the agent chose this command)' : '';
  const cause = result === 'not_run' && output.split('\n', 1)[0];
  const sentences = [
    `${show(command)} ${RESULTS[result].text}${chooser}.`,
    note && NOTES[note].text,
    cause && show(cause),
  ];
  return { mark: (note ? NOTES[note] : RESULTS[result]).mark, text: sentences.filter(Boolean).join(' ') };
}

export function findingsOf(evidence: Evidence, show: Show): EvidenceLine[] {
  const warning = (title: string, paths: readonly string[]): EvidenceLine[] => {
    const more = paths.length > MAX_NAMED ? ' and more' : '';
    return paths.length > 0
      ? [{ mark: '⚠️', text: `${title}: ${paths.slice(0, MAX_NAMED).map(show).join(', ')}${more}.` }]
      : [];
  };
  // Beside a check that does not pass, the tests were not tried alone.
  const tellsOfTests =
    evidence.of === 'change' && (evidence.new_tests !== 'unknown' || verdictOf(evidence) === 'passed');
  return [
    ...evidence.checks.map((check) => findingOf(check, show)),
    ...(tellsOfTests ? [NEW_TESTS[evidence.new_tests]] : []),
    ...warning('Existing tests were changed, skipped or deleted', evidence.changed_tests),
    ...warning('The change touches what defines the checks', evidence.changed_checks),
    ...warning('No check opened', evidence.never_opened),
  ];
}

/** A `setup` that fails gives every check the same output, which is worth reading once. */
export function byOutput(checks: readonly Check[]): { commands: string[]; output: string }[] {
  return [...Map.groupBy(checks, (check) => (check.result === 'passed' ? check : check.output)).values()].map(
    (alike) => ({
      commands: alike.map(({ command }) => command),
      output: alike[0]?.output ?? '',
    }),
  );
}

/** As plain text, with the output of each check that did not pass. A reproduction's control has its output too. */
export function describeEvidence(evidence: Evidence): string {
  const { mark, text } = summaryOf(evidence);
  const lines = findingsOf(evidence, (word) => word).map((finding) => `  ${finding.mark} ${finding.text}`);
  const outputs = byOutput(
    evidence.checks.filter(({ result }) => result !== 'passed' || evidence.of === 'reproduction'),
  ).map(({ commands, output }) => ['', ...commands.map((command) => `$ ${command}`), output].join('\n'));
  return [
    `${mark} Evidence, from a fresh checkout of ${evidence.commit.slice(0, 8)}: ${text}`,
    ...lines,
    ...outputs,
  ].join('\n');
}

export const NOTHING_VERIFIED = 'nothing was verified';
