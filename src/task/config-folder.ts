import { UserError } from '../errors.ts';
import type { GitHubReader } from '../github/reader.ts';

export const CONFIG_FOLDER = '.github/strands';
const READ_BY_RUNS = ['policy.cedar', 'box.toml', 'agents'];

/** The names in it at a commit. One in another letter case is refused, or runs would go on without its rules. */
export async function listConfigFolder(github: Pick<GitHubReader, 'folder'>, commit: string): Promise<string[]> {
  const names = await github.folder(commit, CONFIG_FOLDER);
  if (names.length === 0) refuseOtherCase('.github', await github.folder(commit, '.github'), 'strands');
  for (const wanted of READ_BY_RUNS) refuseOtherCase(CONFIG_FOLDER, names, wanted);
  return names;
}

function refuseOtherCase(folder: string, names: readonly string[], wanted: string): void {
  const found = names.find((name) => name.toLowerCase() === wanted);
  if (found && !names.includes(wanted))
    throw new UserError(`No run reads ${folder}/${found}, as letter case counts. Rename it to ${wanted}.`);
}
