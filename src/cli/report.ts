import { Command, Option } from 'commander';
import { UserError } from '../errors.ts';

interface ReportFlags {
  since: string;
  until?: string;
  account?: string[];
  receipts?: boolean;
  markdown?: boolean;
  json?: boolean;
}

const DETAILS = `
GH_TOKEN must be able to read contents, issues, pull requests and Actions: try GH_TOKEN=$(gh auth token).
The exit status is 1 if something could not be read. The output names it.

Runs are read from their status comments, and a run that was run again counts as its last attempt. A run on the
repository itself leaves none: it is found among the workflow's runs, and its figures are in its receipt, an artifact.
An owner's repositories count if their default branch has the workflow. Tokens are counted as limits count them, with
cache reads at a tenth.

  Not delivered  It finished, but some of its work was held, refused or lost
  Not run        A budget or STRANDS_PAUSED stopped it
  No report      It is still running, or was killed`;

const PROGRESS_EVERY_MS = 2000;

export const reportCommand = new Command('report')
  .description('Sum up the runs, pull requests, spending and versions of a repository or an organisation.')
  .argument('[owner[/repo]]', 'an organisation, a user or a repository (default: the repository you are in)')
  .option('--since <when>', 'a date in UTC such as 2026-03-01, or a number of days', '30d')
  .option('--until <date>', 'the last day (default: up to now)')
  .option(
    '--account <login>',
    'believe its status comments too, if the parser has a token of yours',
    (login: string, earlier: string[] = []) => [...earlier, login],
  )
  .option('--receipts', 'read the tokens of scheduled runs, at a request each (the default for one repository)')
  .option('--markdown', 'print Markdown')
  .addOption(new Option('--json', 'print one object').conflicts('markdown'))
  .addHelpText('after', DETAILS)
  .action(async (given: string | undefined, flags: ReportFlags) => {
    const [
      { gatherOverview },
      { parsePeriod },
      render,
      { createClient },
      { apiUrlOf, tokenOfUser },
      { printer },
      { Secrets },
    ] = await Promise.all([
      import('../overview/gather.ts'),
      import('../overview/period.ts'),
      import('../overview/render.ts'),
      import('../github/client.ts'),
      import('../onboard/user-client.ts'),
      import('./run/terminal.ts'),
      import('../text/secrets.ts'),
    ]);
    const period = parsePeriod(flags.since, flags.until);
    const subject = await ownerOrRepository(given);
    const token = tokenOfUser(process.env);
    if (!token) throw new UserError('report needs a token. Run it with GH_TOKEN=$(gh auth token).');
    const secrets = new Secrets();
    const aside = printer(process.stderr, secrets);
    const apiUrl = apiUrlOf(process.env);
    let shownAt = performance.now();

    const overview = await gatherOverview({
      client: createClient({ token, apiUrl, log: { info: aside, warn: aside }, secrets }),
      subject,
      period,
      accounts: flags.account ?? [],
      receipts: flags.receipts ?? subject.includes('/'),
      onProgress(what, done, total) {
        if (done < total && performance.now() - shownAt < PROGRESS_EVERY_MS) return;
        shownAt = performance.now();
        aside(`${what}: ${done} of ${total}`, 'dim');
      },
    });
    const asText = flags.markdown ? render.asMarkdown : render.asTables;
    printer(process.stdout, secrets)(flags.json ? JSON.stringify(overview, null, 2) : asText(overview));
    if (overview.unread.length > 0) process.exitCode = 1;
  });

async function ownerOrRepository(given: string | undefined): Promise<string> {
  const [{ repositoryName }, { Git }] = await Promise.all([import('../git/remote.ts'), import('../git/git.ts')]);
  const text = given ?? (await repositoryName(new Git('.', process.env), process.env));
  if (text === undefined) throw new UserError('This folder has no remote named origin. Give OWNER or OWNER/REPO.');
  const subject = /^(?:https:\/\/[^/]+\/)?(\w[\w-]*(?:\/[\w.-]+?)?)(?:\.git)?\/?$/.exec(text.trim())?.[1];
  if (!subject) throw new UserError(`Give OWNER or OWNER/REPO, not "${text}".`);
  return subject;
}
