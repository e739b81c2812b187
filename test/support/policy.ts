import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openDecisionLog } from '../../src/policy/decision-log.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { Secrets } from '../../src/text/secrets.ts';
import { scratch } from './machine.ts';

export const PERMIT_ALL = '@id("all") permit (principal, action, resource);';

const RUN = {
  agent: 'implementer',
  writes: ['push', 'create_pull_request', 'update_pull_request', 'add_issue_comment', 'reply_to_review_comment'],
  actor: 'ada',
  actor_role: 'write',
  repository: 'acme/widgets',
};

/**
 * The real policy with a real log. `rules` is Cedar text that adds to the built-in rules or, with `builtIn: false`,
 * stands alone. `run` overrides fields of `context.run`. `decisions()` reads back the log.
 */
export function testPolicy(rules = '', { builtIn = true, run = {}, secrets = new Secrets(), home = undefined } = {}) {
  const logFile = join(scratch(), 'records.jsonl');
  const log = openDecisionLog(logFile, { secrets });
  onTestFinished(() => log.close());
  const sources = [{ file: 'policy.cedar', text: rules }];
  const policy = loadPolicy({ sources, builtIn, run: { ...RUN, ...run }, log, home });
  const decisions = () => {
    log.flush();
    return readDecisions(logFile);
  };
  return Object.assign(policy, { log, logFile, decisions });
}

/** Each decision in a log as `{verdict, action, resource, rule}`, picked out as Box's tutorial does with jq. */
export function readDecisions(file) {
  return readRecords(file).map((record) =>
    Object.fromEntries(
      ['verdict', 'action', 'resource', 'rule'].map((key) => [key, record[`strands.box.policy.${key}`]]),
    ),
  );
}

/** Each decision in a log, with all its attributes by name. */
export function readRecords(file) {
  const plain = (value) => value.arrayValue?.values.map(plain) ?? value.stringValue ?? Number(value.intValue);
  return readFileSync(file, 'utf8')
    .split('\n')
    .filter(Boolean)
    .flatMap((line) => JSON.parse(line).resourceLogs.flatMap(({ scopeLogs }) => scopeLogs))
    .filter(({ scope }) => scope.name === 'strands-box.policy')
    .flatMap(({ logRecords }) => logRecords)
    .map(({ attributes }) => Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)])));
}
