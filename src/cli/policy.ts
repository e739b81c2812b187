import { Command } from 'commander';
import type { ExplainOptions, PolicyOptions } from '../onboard/try-policy.ts';
import { CONSOLE_LOG } from './console-log.ts';

const CHECK_DETAILS = `
Refused, with exit status 2:
  - wrong syntax, a field that the action lacks, or a value that the field never has, such as a host with https://
  - a forbid or an @approval that can never match. box run only warns of these, since Strands Box loads them
  - Strands Box's temporal blocks, and its generated actions for MCP tools
  - a file over 256 KB, or a rule with more than 200 conditions or 32 levels of brackets

Warned of:
  - a rule that probably misses what was meant, such as a folder without its content
  - a permit that changes nothing, such as a list of programs while the built-in rule permits them all

A run also warns of a path behind a symbolic link, which only a checkout shows.`;

const check = new Command('check')
  .description('Check policy files against the schema, as a run does before it starts.')
  .argument('[files...]', 'Cedar files (default: .github/strands/policy.cedar)')
  .option('--no-built-in', 'check them as box run does, without the built-in rules')
  .addHelpText('after', CHECK_DETAILS)
  .action(async (files: string[], { builtIn }: { builtIn: boolean }) => {
    const { checkPolicyFiles } = await import('../onboard/try-policy.ts');
    await checkPolicyFiles(files, builtIn, process.env, CONSOLE_LOG);
  });

/** A command that asks the policy as it is on disk. */
const asking = (name: string) =>
  new Command(name)
    .option('--repo <dir>', 'the repository whose policy and agents apply (default: the one you are in)')
    .option('--policy <file>', "a file to use in place of the repository's policy")
    .option('--org-policy <file>', "the organisation's rules")
    .option('--no-built-in', 'leave out the built-in rules, as box run does');

const explain = asking('explain')
  .description('Say which rule decides an action, and why. The exit status is 1 for a denial.')
  .argument('<action>', 'for example fs:read, http:request, shell:spawn, github:write or git:push')
  .argument(
    '<subject...>',
    "a path from the repository's root, [METHOD] URL, HOST:PORT, a command, a tool, SERVER/TOOL or a write",
  )
  .option('--agent <name>', 'the agent that acts', 'implementer')
  .option(
    '--set <field=value>',
    'set a field of context.input or context.run; repeatable',
    (one, all: string[] = []) => [...all, one],
  )
  .showHelpAfterError('Put -- before a command that has flags, as in: policy explain shell:spawn -- git clean -fd')
  .action(async (action: string, words: string[], options: ExplainOptions) => {
    const { explainAction } = await import('../onboard/try-policy.ts');
    const { verdict, text } = await explainAction(action, words, options, process.env, CONSOLE_LOG);
    console.log(text());
    if (verdict === 'deny') process.exitCode = 1;
  });

const test = asking('test')
  .description('Run files of expected verdicts. The exit status is 1 if one is not met.')
  .argument('[files...]', 'YAML files (default: .github/strands/policy-tests.yml)')
  .action(async (files: string[], options: PolicyOptions) => {
    const { testPolicy } = await import('../onboard/try-policy.ts');
    if (!(await testPolicy(files, options, process.env, CONSOLE_LOG))) process.exitCode = 1;
  });

const REPLAY_DETAILS = `
Give --org-policy if the run had one. A verdict of ? means that the log lacks what a rule reads:
  - A folded record names only a folder, so it answers only rules that treat all of that folder alike.
  - No record says which program started another.
  - Logs of 0.1.0 lack context.run and some other fields. A built-in rule that reads those is taken to match as it did.

No log shows what the agent would have done after another verdict.`;

const replay = asking('replay')
  .description("List an earlier run's decisions that a policy would change. The exit status is 1 if any would, or may.")
  .argument('<records>', 'a records.jsonl')
  .addHelpText('after', REPLAY_DETAILS)
  .action(async (records: string, options: PolicyOptions) => {
    const { replayRecords } = await import('../onboard/try-policy.ts');
    if (!(await replayRecords(records, options, process.env, CONSOLE_LOG))) process.exitCode = 1;
  });

export const policyCommand = new Command('policy')
  .description('Check a policy, or try it before it binds.')
  .addCommand(check)
  .addCommand(explain)
  .addCommand(test)
  .addCommand(replay);
