import { resourceOf, visible } from './denial.ts';
import type { Decision, Request, RunContext } from './request.ts';
import { appliesTo, type Rule } from './rule.ts';
import { RuleSet } from './rule-set.ts';

/** Which rules decide these requests, and why. As in a run, the first denial ends it. */
export function explain(rules: readonly Rule[], requests: readonly Request[], run: RunContext) {
  const texts: string[] = [];
  const permitted = requests.every((request) => {
    const decision = new RuleSet(rules).evaluate(request, run);
    texts.push(explanation(rules, request, run, decision));
    return decision.permitted;
  });
  return { permitted, text: texts.join('\n\n') };
}

function explanation(rules: readonly Rule[], request: Request, run: RunContext, decision: Decision): string {
  const verdict = decision.approval ? 'held' : decision.permitted ? 'permit' : 'deny';
  const deciding = rules.filter(({ id }) => decision.rules.includes(id));
  return [
    `${verdict}  ${request.action}  ${visible(resourceOf(request))}  ${decision.rule}`,
    reason(rules, request, run, decision),
    ...deciding.map(({ file, line, text }) => `\n${file}:${line}\n${text.replace(/^/gm, '  ')}`),
    `\ncontext.input  ${JSON.stringify(request.input)}`,
    `context.run    ${JSON.stringify({ ...run, origin: request.origin })}`,
  ].join('\n');
}

function reason(rules: readonly Rule[], request: Request, run: RunContext, decision: Decision): string {
  if (decision.approval) return `It waits for /strands approve: ${decision.approval}`;
  if (decision.permitted) return 'A permit matches, and no forbid does.';
  const candidates = rules.filter((rule) => appliesTo(rule, request.action));
  const permits = candidates.filter(({ effect }) => effect === 'permit');
  const names = (list: readonly Rule[]) => list.map(({ id }) => id).join(', ');
  const told = `The agent reads: ${decision.denial}`;
  if (decision.cause === 'internal_fault') {
    const failing = candidates.filter((rule) => new RuleSet([rule]).evaluate(request, run).cause === 'internal_fault');
    return `${told}\nA rule that fails denies. These fail: ${names(failing)}.`;
  }
  const beaten = new RuleSet(permits).evaluate(request, run).rules;
  if (beaten.length > 0) return `${told}\nA forbid beats every permit, here ${beaten.join(', ')}.`;
  if (permits.length === 0) return `${told}\nThere is no permit for ${request.action}.`;
  return `${told}\nNo permit for ${request.action} matches. There are: ${names(permits)}.`;
}
