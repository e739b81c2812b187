import { UserError } from '../errors.ts';
import type { GitHubReader, PullRequest } from './reader.ts';

interface PinOptions {
  github: GitHubReader;
  pull: Pick<PullRequest, 'number' | 'head' | 'closedAt'>;
  commandedAt: string;
}

/**
 * The head of a fork's pull request, once it is shown to be the one that stood at the command. A commit's own dates
 * are its author's to choose, so the proof is GitHub's record of pushes.
 */
export async function pinHead({ github, pull, commandedAt }: PinOptions): Promise<string> {
  const { repository, branch, commit } = pull.head;
  const before = (time: string) => Date.parse(time) < Date.parse(commandedAt);
  // A closed pull request no longer follows its branch.
  if (pull.closedAt && before(pull.closedAt)) return commit;

  const update = repository ? await github.elsewhere(repository).lastUpdate(branch) : null;
  if (!update) {
    throw new UserError(
      `GitHub does not show when the fork behind #${pull.number} was last pushed to, so its head may be newer than ` +
        `the command. Look at commit ${commit}, then start the workflow by hand with issue_id ${pull.number}.`,
    );
  }
  if (update.commit !== commit || !before(update.at)) {
    throw new UserError(
      `The head of #${pull.number} moved after the command was given. Look at the new commits, then give it again.`,
    );
  }
  return commit;
}
