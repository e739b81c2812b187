import { asLines, type Git } from './git.ts';
import { eachMeasured, objectSizes, type Size } from './objects.ts';

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  /** As git stores them: name, address and time. */
  author: string;
  committer: string;
  message: string;
  subject: string;
  /** Whether it carries a signature, good or bad. */
  hasSignature: boolean;
  /** The whole object, with any header that git does not show. */
  text: string;
}

/** The ids of the commits that `tip` reaches and none of `known` does, parents first. With `max`, only the newest. */
export function newCommitIds(git: Git, tip: string, known: readonly string[], max = -1): Promise<string[]> {
  return git.lines(['rev-list', '--reverse', '--topo-order', `--max-count=${max}`, tip, '--not', ...known, '--']);
}

export async function newCommits(git: Git, tip: string, known: readonly string[]): Promise<Commit[]> {
  return commitsById(git, await newCommitIds(git, tip, known));
}

/** In the order of `sizes`, which `objectSizes` gives. */
export async function parseCommits(git: Git, sizes: ReadonlyMap<string, Size>): Promise<Commit[]> {
  const commits: Commit[] = [];
  await eachMeasured(git, sizes, (id, content) => {
    const text = content.toString();
    const [header = ''] = text.split('\n\n', 1);
    const values = (name: string) =>
      header.split('\n').flatMap((line) => (line.startsWith(`${name} `) ? line.slice(name.length + 1) : []));
    const message = text.slice(header.length + 2);
    commits.push({
      id,
      tree: values('tree')[0] ?? '',
      // git reads parents only from the lines right after the tree.
      parents: /^tree \w+((?:\nparent \w+)*)/.exec(header)?.[1]?.split('\nparent ').slice(1) ?? [],
      author: values('author')[0] ?? '',
      committer: values('committer')[0] ?? '',
      message,
      subject: subjectOf(message),
      hasSignature: values('gpgsig').length > 0,
      text,
    });
  });
  return commits;
}

export async function commitsById(git: Git, ids: readonly string[]): Promise<Commit[]> {
  return parseCommits(git, await objectSizes(git, ids));
}

export function subjectOf(message: string): string {
  return message.trim().split('\n', 1)[0]?.trim() ?? '';
}

/** A commit counts as its own. */
export async function isAncestor(git: Git, older: string, newer: string): Promise<boolean> {
  return older === newer || git.test(['merge-base', '--is-ancestor', older, newer]);
}

/** Whether one of `known` reaches the commit. */
export async function isReached(git: Git, commit: string, known: readonly string[]): Promise<boolean> {
  return (await git.run(['rev-list', '--max-count=1', commit, '--not', ...known, '--'])) === '';
}

/** The commits that one of the two reaches and the other does not. */
export function commitsApart(git: Git, one: string, other: string): Promise<string[]> {
  return git.lines(['rev-list', `${one}...${other}`, '--']);
}

/** The newest commit that `commit` shares with the others together. Null if they share none. */
export function mergeBase(git: Git, commit: string, ...others: readonly string[]): Promise<string | null> {
  return git.attempt(['merge-base', commit, ...others]);
}

export async function mergeBases(git: Git, commits: readonly string[]): Promise<string[]> {
  return (await git.attempt(['merge-base', '--all', ...commits]))?.split('\n') ?? [];
}

/** Read from the commits' text: asking git for `id^{tree}` fails while the tree is missing. */
export async function treesOf(git: Git, commits: readonly string[]): Promise<Map<string, string>> {
  if (commits.length === 0) return new Map();
  const input = asLines(commits);
  const entries = await git.list(['log', '-z', '--no-walk', '--format=%H %T', '--stdin'], { input });
  return new Map(entries.map((entry) => [entry.slice(0, 40), entry.slice(41)]));
}

/** A commit in brief, for where there may be thousands. */
export interface Outline extends Pick<Commit, 'id' | 'tree' | 'parents'> {
  committerEmail: string;
  /** The message's first paragraph, on one line. */
  title: string;
}

/** Of the commits that `tip` reaches and none of `known` does, parents first. */
export async function outlinesOf(git: Git, tip: string, known: readonly string[]): Promise<Outline[]> {
  const flags = ['-z', '--reverse', '--topo-order', '--format=%H%n%T%n%P%n%ce%n%s'];
  return (await git.list(['log', ...flags, tip, '--not', ...known, '--'])).map((entry) => {
    const [id = '', tree = '', parents = '', committerEmail = '', title = ''] = entry.split('\n');
    return { id, tree, parents: parents.split(' ').filter(Boolean), committerEmail, title };
  });
}

/** The ids of those of them that first parents lead to. */
export function mainLine(git: Git, tip: string, known: readonly string[]): Promise<string[]> {
  return git.lines(['rev-list', '--first-parent', tip, '--not', ...known, '--']);
}

/** The messages of those of them that are no merges, oldest first. */
export function messagesOf(git: Git, tip: string, known: readonly string[]): Promise<string[]> {
  const flags = ['-z', '--reverse', '--no-merges', '--no-show-signature', '--format=%B'];
  return git.list(['log', ...flags, tip, '--not', ...known, '--']);
}

/** Adds those that the message lacks, where git would. */
export async function withTrailers(git: Git, message: string, trailers: readonly string[]): Promise<string> {
  const flags = ['--no-divider', '--if-exists=addIfDifferent', ...trailers.flatMap((line) => ['--trailer', line])];
  // git would join them to the last paragraph of a message that does not end in a newline.
  return `${await git.run(['interpret-trailers', ...flags], { input: message.replace(/(?<!\n)$/, '\n') })}\n`;
}
