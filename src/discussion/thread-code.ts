import { BOX_CONFIG_PATH } from '../box/config/repository.ts';
import type { GitHubReader, Thread } from '../github/reader.ts';
import { POLICY_PATH } from '../policy/load.ts';
import { imageAddressesIn } from '../text/image-addresses.ts';
import { ofType, tokenise } from '../text/markdown.ts';
import { splice } from '../text/splice.ts';

const LEFT_OUT = '(left out)';
const ASK_THE_TOOL =
  'Code is left out of this thread. get_pr_review_and_comments shows it, unless the policy hides it.';

/** A rule bears on reading only if it names that action, takes every action, or replaces the permit for files. */
const MAY_HIDE = /fs:read|\baction\s*(,|\/\/)|"workspace"/;

/** A thread with `why` for its diff, and without the suggestions, quotations and images in which its comments repeat the file. */
export function withoutCode(thread: Thread, why: string): Thread {
  return { ...thread, hunk: why, comments: thread.comments.map((each) => ({ ...each, body: prose(each.body) })) };
}

/**
 * The threads for a Task, which is an artifact. Which files are hidden is known only once the runner has the history,
 * so where the configuration could hide any, no thread carries code.
 */
export async function threadsForTask(
  threads: Thread[],
  { github, commit, orgPolicy }: { github: GitHubReader; commit: string; orgPolicy: string },
): Promise<Thread[]> {
  if (threads.length === 0) return threads;
  const [policy, box] = await Promise.all([github.file(commit, POLICY_PATH), github.file(commit, BOX_CONFIG_PATH)]);
  const mayHide = MAY_HIDE.test(`${orgPolicy}\n${policy}`) || /\bdeny\b/.test(box ?? '');
  return mayHide ? threads.map((thread) => withoutCode(thread, ASK_THE_TOOL)) : threads;
}

function prose(markdown: string): string {
  const blocks = ofType(tokenise(markdown), 'codeFenced', 'codeIndented', 'blockQuote', 'unparsed');
  const spans = [...blocks, ...imageAddressesIn(markdown).map(({ whole }) => whole)];
  return splice(
    markdown,
    spans.map(({ start, end }) => ({ start, end, text: LEFT_OUT })),
  );
}
