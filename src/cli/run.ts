import { Command } from 'commander';
import type { RunFlags } from './run/context.ts';

const DETAILS = `
An issue's file is Markdown whose first heading is the title. It stands for issue 1, written by a maintainer. A number
is read from origin, or from GH_REPO, and a pull request's commits are fetched into your repository.

A flag wins over the agent's file. Progress goes to standard error, and the result to standard output.
Sessions and the decision log are in .git/strands. Each run adds to that log, until you delete it.

Exit status:
  0  Everything was delivered, or there was nothing to do
  1  Something was refused, held or failed, or the run stopped at a limit
  2  Wrong usage or configuration

--json prints its object however the run ends:
  agent       The agent's name, or null
  outcome     completed, handed_off, limit_reached, failed or not_run
  delivered   Whether everything arrived
  prompt      The task text that the model got
  message     The agent's last words, or why nothing ran
  branch      The branch that got the commits, or null
  push        status, branch, commits and perhaps reason; null with no commits
  tool_calls  Each has name, input, status (success or error) and output, as the model read it. Unknown, invalid and
              refused calls are errors
  writes      Each has function, kwargs after sanitising, status (previewed, applied, held, refused or failed) and
              perhaps reason. A call that was refused when it was queued is only in tool_calls
  records     The decision log's path, or null
  evidence    See below; null when nothing was verified
  problems, notices, refused_hosts, usage
              The rest of the Report

Its evidence has:
  commit, of      The commit, and whether this is about a change or a reproduction
  checks          Each has command, chosen_by (repository or agent), result and about 4,000 characters of output.
                  A result is passed, failed, failed_before or not_run. With failed_before, note is passes_on_base if
                  the branch had broken the check, and other_failures if some failures seem new
  new_tests       fail_without_change, pass_without_change, none, or unknown if the experiment gave no answer
  changed_tests   Test files that lost or changed a line, gained a skip, or were deleted
  changed_checks  Changed scripts and test configuration
  never_opened    Changed files, other than prose and pictures, that no check opened. Empty unless all checks pass
  added_files     The files of a reproduction`;

export const runCommand = new Command('run')
  .description('Run a command on a fresh clone. Commits land on the work branch; GitHub writes are only previewed.')
  .argument('<command>', 'the comment, such as "/strands implement"')
  .option('--repo <dir>', 'the repository; its checked-out branch stands for the default branch', '.')
  .option(
    '--issue <file|number>',
    'a Markdown file, or an issue or pull request to read with GH_TOKEN (default: work on the repository)',
  )
  .option('--branch <name>', 'a local branch to take as a pull request, with no GitHub; --issue FILE may describe it')
  .option(
    '--base <name>',
    "its base (default: the checked-out branch; if it is that one, origin's default, main or master)",
  )
  .option('--model <spec>', 'a Bedrock model id, anthropic:ID, openai:ID or script:FILE')
  .option('--effort <level>', 'how hard the model thinks: low, medium, high, xhigh or max')
  .option('--max-turns <n>', 'the most model calls (default: 200)')
  .option('--context-tokens <n>', "the size of the model's context window")
  .option('--session <id>', 'keep the conversation under this id, and resume it')
  .option('--json', 'print one JSON object on standard output')
  .addHelpText('after', DETAILS)
  .configureOutput({
    outputError(text, write) {
      write(text);
      if (!process.argv.includes('--json')) return;
      import('./run/json.ts').then(({ jsonOfError }) => console.log(jsonOfError(text.trim())));
    },
  })
  .action(async (comment: string, flags: RunFlags) => {
    const { runLocalCommand } = await import('./run/command.ts');
    process.exitCode = await runLocalCommand(comment, flags);
  });
