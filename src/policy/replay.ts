import { visible } from '../text/visible.ts';
import { BUILT_IN_FILE } from './built-in.ts';
import { DEFAULT_DENY } from './denial.ts';
import { type PolicyVerdict, policyVerdict } from './explain.ts';
import { type Match, PartialRule } from './partial.ts';
import { readLog } from './read-log.ts';
import { addRepoPaths, PERHAPS, type Recorded, recordReader, UNKNOWN } from './recorded.ts';
import { DECISION_SCOPE } from './records.ts';
import type { Request, RunContext } from './request.ts';
import { appliesTo, type Rule } from './rule.ts';
import { RuleSet } from './rule-set.ts';

/** Without a verdict, `why` says what the log lacks. With one, it is the deciding rule. */
interface Redecision {
  verdict?: PolicyVerdict;
  why: string;
}

/** Decides each request of a log again, and lists those whose verdict these rules change, or may change. */
export async function replayLog(file: string, rules: readonly Rule[]): Promise<{ text: string; same: boolean }> {
  const distinct = new Map<string, { recorded: Recorded; count: number }>();
  const read = recordReader();
  const damaged = await readLog(file, (record) => {
    if (record.scope !== DECISION_SCOPE) return;
    const recorded = read(record);
    const key = JSON.stringify(recorded);
    const entry = distinct.get(key) ?? { recorded, count: 0 };
    entry.count += record.count;
    distinct.set(key, entry);
  });
  addRepoPaths(Array.from(distinct.values(), ({ recorded }) => recorded));

  const decide = decider(rules);
  const changed = new Map<string, number>();
  const unsure = new Map<string, number>();
  let total = 0;
  for (const { recorded, count } of distinct.values()) {
    total += count;
    const { verdict, why } = decide(recorded);
    if (verdict === recorded.verdict) continue;
    const row = `${recorded.verdict} -> ${verdict ?? '?'}  ${visible(recorded.action)}  ${visible(labelOf(recorded))}  ${why}`;
    const rows = verdict ? changed : unsure;
    rows.set(row, (rows.get(row) ?? 0) + count);
  }

  const sum = (rows: Map<string, number>) => rows.values().reduce((a, b) => a + b, 0);
  const lines = [
    ...[...changed, ...unsure].map(([row, count]) => (count > 1 ? `${row}  (${count} times)` : row)),
    `Decisions: ${total}. Would change: ${sum(changed)}. Cannot be told from this log: ${sum(unsure)}.`,
    ...(damaged > 0 ? [`Damaged lines, which were skipped: ${damaged}.`] : []),
  ];
  return { text: lines.join('\n'), same: changed.size + unsure.size + damaged === 0 };
}

function labelOf({ resource, input: { command, method, host } }: Recorded): string {
  return typeof command === 'string' ? command : host && method ? `${method} ${resource}` : resource;
}

function decider(rules: readonly Rule[]): (recorded: Recorded) => Redecision {
  const ruleSet = new RuleSet(rules);
  const partials = rules.map((rule) => new PartialRule(rule));
  const inheritable = rules.some((rule) => rule.effect === 'permit' && appliesTo(rule, 'shell:spawn'));
  return (recorded) => {
    const { action, cause, verdict } = recorded;
    // The box refused this by itself.
    if (cause === 'enforcement' && verdict === 'deny') return { verdict, why: '' };
    const outcome = isWhole(recorded) ? decideWhole(ruleSet, recorded) : decidePartly(partials, recorded);
    if (outcome.why !== DEFAULT_DENY || verdict === 'deny') return outcome;
    // A grant of box.toml stands in for a permit.
    if (recorded.rules.length === 0) return { verdict, why: '' };
    return action.startsWith('shell:') && inheritable
      ? { why: 'no permit matches, but it inherits one if a permitted program started it' }
      : outcome;
  };
}

function isWhole({ folded, input, run }: Recorded): boolean {
  return !folded && ![input, run].flatMap(Object.values).some((value) => value === UNKNOWN || value === PERHAPS);
}

function decideWhole(ruleSet: RuleSet, { action, input, run, download }: Recorded): Redecision {
  // A record that does not fit its action fails to evaluate, and so is denied.
  const request = { action, input, origin: run.origin, download } as unknown as Request;
  const decision = ruleSet.evaluate(request, run as unknown as RunContext);
  return {
    verdict: policyVerdict(decision),
    why: decision.cause === 'internal_fault' ? 'a rule fails' : decision.rule,
  };
}

function decidePartly(partials: PartialRule[], recorded: Recorded): Redecision {
  const own = partials.filter(({ rule }) => appliesTo(rule, recorded.action));
  const lasting = own.filter(({ rule }) => rule.afterUntrusted).map((partial) => partial.match(recorded));
  const mark = lasting.includes(true) ? true : lasting.some(Array.isArray) && PERHAPS;
  const marked = mark ? { ...recorded, input: { ...recorded.input, after_untrusted: mark } } : recorded;
  const matches = own.map((partial) => {
    const match = partial.match(marked);
    return { rule: partial.rule, match: Array.isArray(match) ? (asRecorded(partial.rule, marked) ?? match) : match };
  });

  // In order of precedence. A rule that may match matters only if it would overturn the first that does.
  const verdictBy = ({ effect, approval }: Rule): PolicyVerdict =>
    effect === 'forbid' ? 'deny' : approval ? 'held' : 'permit';
  const ranked = ['deny', 'held', 'permit'].flatMap((verdict) =>
    matches.filter(({ rule }) => verdictBy(rule) === verdict),
  );
  const first = ranked.find(({ match }) => match === true);
  const verdict = first ? verdictBy(first.rule) : 'deny';
  const doubt = ranked
    .slice(0, first && ranked.indexOf(first))
    .find(({ rule, match }) => Array.isArray(match) && verdictBy(rule) !== verdict);
  if (doubt) return { why: `${doubt.rule.id} needs ${lacking(doubt.match, recorded)}` };
  return { verdict, why: first?.rule.id ?? DEFAULT_DENY };
}

/** A built-in rule was in force when the log was written too, and the record shows whether it matched. */
function asRecorded({ id, effect, file }: Rule, { cause, rules, input }: Recorded): boolean | undefined {
  if (file !== BUILT_IN_FILE || cause === 'internal_fault') return undefined;
  // A forbid keeps the permits out of the record, and `@after_untrusted` may since have lifted this one.
  if (cause === 'forbidden' && (effect === 'permit' || input.after_untrusted === PERHAPS)) return undefined;
  return rules.includes(id);
}

function lacking(match: Match, { folded }: Recorded): string {
  const fields = [match].flat().join(', ');
  return folded && /path/.test(fields) ? 'the paths that this record folds' : `${fields}, which the log lacks`;
}
