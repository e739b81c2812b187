import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { findRegistries } from '../box/gateway/registries.ts';
import type { Environment } from '../environment.ts';
import { messageOf, UserError } from '../errors.ts';
import { trackedFiles } from '../git/checkout.ts';
import { repositoryName } from '../git/remote.ts';
import { MAINTAINER } from '../github/local-reader.ts';
import type { Log } from '../log.ts';
import { builtInRules } from '../policy/built-in.ts';
import { POLICY_TESTS_PATH, readExpectations } from '../policy/expectations.ts';
import { explainRequests } from '../policy/explain.ts';
import { linkWarnings, resolved } from '../policy/linked-paths.ts';
import { loadRules, POLICY_PATH } from '../policy/load.ts';
import { type Question, readQuestion } from '../policy/question.ts';
import { replayLog } from '../policy/replay.ts';
import type { PolicySource, Rule } from '../policy/rule.ts';
import { RuleSet } from '../policy/rule-set.ts';
import { loadAgents } from '../task/agents.ts';
import { visible } from '../text/visible.ts';
import { WorkingTree } from './working-tree.ts';

/** Which rules are tried. */
export interface PolicyOptions {
  repo?: string;
  policy?: string;
  orgPolicy?: string;
  builtIn: boolean;
}

export interface ExplainOptions extends PolicyOptions {
  agent: string;
  set?: string[];
}

/** Checks each file by itself, and then throws the problems of them all. */
export async function checkPolicyFiles(
  files: readonly string[],
  builtIn: boolean,
  host: Environment,
  log: Log,
): Promise<void> {
  const problems: string[] = [];
  for (const file of files.length > 0 ? files : [await usualFile(POLICY_PATH, await WorkingTree.at(undefined, host))]) {
    try {
      const { summary, warnings } = checkPolicy(await readSource(file), host, builtIn);
      for (const warning of warnings) log.warn(warning);
      log.info(`${file}: ok, ${summary}`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(error.message);
    }
  }
  if (problems.length > 0) throw new UserError(problems.join('\n'));
}

export function checkPolicy(source: PolicySource, host: Environment, builtIn = true) {
  const { rules, warnings } = loadRules({ sources: [source], builtIn, home: host.HOME });
  const own = rules.filter(({ file }) => file === source.file).map(({ id }) => id);
  const replaced = builtIn
    ? builtInRules()
        .map(({ id }) => id)
        .filter((id) => own.includes(id))
    : [];
  const count = `${own.length} ${own.length === 1 ? 'rule' : 'rules'}`;
  return { summary: replaced.length > 0 ? `${count}; replaces the built-in ${replaced.join(', ')}` : count, warnings };
}

/** Asks the policy as it is on disk. The action itself is not carried out. */
export async function explainAction(
  action: string,
  words: string[],
  options: ExplainOptions,
  host: Environment,
  log: Log,
) {
  const settings = (options.set ?? []).map((setting): [string, string] => {
    const [field = '', value] = setting.split(/=(.*)/s);
    if (value === undefined) throw new UserError(`Write --set ${setting} as --set FIELD=VALUE.`);
    return [field, value];
  });
  const tree = await WorkingTree.at(options.repo, host);
  const ask = await asker(tree, await rulesOf(tree, options, host, log), [action], host);
  return ask({ action, words, settings }, options.agent);
}

/** Runs files of expected verdicts, and says whether all were met. */
export async function testPolicy(
  files: string[],
  options: PolicyOptions,
  host: Environment,
  log: Log,
): Promise<boolean> {
  const tree = await WorkingTree.at(options.repo, host);
  const rules = await rulesOf(tree, options, host, log);
  const paths = files.length > 0 ? files : [await usualFile(POLICY_TESTS_PATH, tree)];
  const cases = (await Promise.all(paths.map(readSource))).flatMap(readExpectations);
  const ask = await asker(
    tree,
    rules,
    cases.map(({ question }) => question.action),
    host,
  );

  const failures = cases.flatMap(({ place, verdict, rule, question, agent }) => {
    try {
      const answer = ask(question, agent ?? 'implementer');
      if (answer.verdict === verdict && (rule === undefined || answer.rules.includes(rule))) return [];
      const asked = visible([question.action, ...question.words].join(' '));
      const expected = rule === undefined ? verdict : `${verdict} by ${rule}`;
      return [`${place}: ${asked}: expected ${expected}, got ${answer.verdict} by ${answer.rules.join(', ')}`];
    } catch (error) {
      throw error instanceof UserError ? new UserError(`${place}: ${error.message}`) : error;
    }
  });
  log.info([...failures, `Passed: ${cases.length - failures.length}. Failed: ${failures.length}.`].join('\n'));
  return failures.length === 0;
}

/** Lists the decisions of an earlier run that would change, and says whether none would. */
export async function replayRecords(
  records: string,
  options: PolicyOptions,
  host: Environment,
  log: Log,
): Promise<boolean> {
  const tree = await WorkingTree.at(options.repo, host);
  const { text, same } = await replayLog(records, await rulesOf(tree, options, host, log));
  log.info(text);
  return same;
}

async function rulesOf(tree: WorkingTree, options: PolicyOptions, host: Environment, log: Log): Promise<Rule[]> {
  const own = options.policy
    ? await readSource(options.policy)
    : { file: POLICY_PATH, text: (await tree.read(POLICY_PATH)) ?? '' };
  const sources = options.orgPolicy ? [await readSource(options.orgPolicy), own] : [own];
  const { rules, warnings } = loadRules({ sources, builtIn: options.builtIn, home: host.HOME });
  for (const warning of [...warnings, ...linkWarnings(rules, tree.root)]) log.warn(warning);
  return rules;
}

/** Sets the scene of a maintainer's run in this repository, as far as these actions need one. */
async function asker(tree: WorkingTree, rules: Rule[], actions: string[], host: Environment) {
  const needs = (kind: RegExp) => actions.some((action) => kind.test(action));
  const agents = await loadAgents(tree.asCommit(), '');
  const common = {
    actor: MAINTAINER.login,
    actor_role: MAINTAINER.role,
    repository: (await repositoryName(tree.git, host)) ?? 'local/repository',
    is_fork: false,
    untrusted_input: false,
    checks: 'none' as const,
    registries: needs(/^(net|http):/i) ? (await findRegistries(host, tree.root)).hosts : [],
  };
  const tracked = new Set(needs(/^fs:/i) ? await trackedFiles(tree.git).catch(() => []) : []);
  const preexistingUntracked = (path: string) => existsSync(join(tree.root, path)) && !tracked.has(path);
  const places = { home: host.HOME, workspace: resolved(tree.root), preexistingUntracked };
  const ruleSet = new RuleSet(rules);

  return (question: Question, agentName: string) => {
    const agent = agents.find(({ name }) => name === agentName.toLowerCase());
    if (!agent)
      throw new UserError(`There is no agent ${agentName}. Use ${agents.map(({ name }) => name).join(', ')}.`);
    const { requests, run } = readQuestion(question, {
      places,
      run: { agent: agent.name, writes: agent.writes, ...common },
    });
    return explainRequests(ruleSet, requests, run);
  };
}

async function usualFile(path: string, tree: WorkingTree): Promise<string> {
  if (await tree.bytes(path)) return relative('.', join(tree.root, path));
  throw new UserError(`There is no ${path}. Write it as docs/policy.md shows, or name another file.`);
}

async function readSource(file: string): Promise<PolicySource> {
  try {
    return { file, text: new TextDecoder().decode(await readFile(file)) };
  } catch (error) {
    throw new UserError(`${file} cannot be read: ${messageOf(error)}`);
  }
}
