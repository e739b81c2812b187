import { DEFAULT_DENY } from './denial.ts';
import type { RefusedHost } from './policy.ts';

/** The agent chose these names, so only what is plainly a host goes into text that a maintainer will paste. */
const PLAIN_HOST = /^(?:[a-z\d_-]+(?:\.[a-z\d_-]+)*|[a-f\d:]*:[a-f\d]*:[a-f\d:]*)$/;

/** Cedar that lets the agent read from the refused hosts. Null if a forbid refused them all: no permit beats that. */
export function ruleToPaste(refused: readonly RefusedHost[]): string | null {
  const curable = refused.filter(({ host, rule }) => rule === DEFAULT_DENY && PLAIN_HOST.test(host));
  const rules = curable.map(
    ({ host, port }) => `@id("read_${host}_${port}")
permit (principal, action in [Box::Action::"net:connect", Box::Action::"http:request"], resource)
when { context.input.host == "${host}" && context.input.port == ${port} }
unless { context.input has method && !["GET", "HEAD"].contains(context.input.method) };`,
  );
  return rules.join('\n\n') || null;
}
