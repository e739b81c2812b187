import * as z from 'zod';
import { readProposedDiff } from '../../../git/patch.ts';
import { EMPTY_BLOB, eachProposedChange, type Proposed, type RawChange } from '../../../git/raw-diff.ts';
import { trackingRef } from '../../../git/refs.ts';
import type { PullRequest } from '../../../github/reader.ts';
import { revealInvisible } from '../../../text/invisible.ts';
import { truncate } from '../../../text/quote.ts';
import { defineTool, type Tool } from '../../tool.ts';
import {
  fetchMissing,
  hasTrustedCode,
  ItemNumber,
  isHere,
  isTarget,
  pullRequest,
  readerFor,
  repo,
  type Sources,
} from './sources.ts';

/** Characters of patch. Past them a file is still listed, with its counts. */
const MAX_TOTAL = 400_000;
/** So that one lock file does not crowd out the code. Naming a path lifts it. */
const MAX_FILE = 30_000;
const MAX_LINE = 1_000;
/** Each is an argument to git. */
const MAX_RENAMES = 5_000;

export function diffTool(sources: Sources): Tool {
  return defineTool({
    name: 'get_pr_files',
    description:
      "Reads a pull request's diff, file by file. The number before a line is its line in the new file, which inline comments take.",
    schema: z.object({
      pr_number: ItemNumber,
      repo,
      path: z.string().nullish().describe('Only this file or folder'),
    }),
    async run(input) {
      const pull = await pullRequest(sources, input.repo, input.pr_number);
      const path = input.path?.replace(/^\.\/|\/$/g, '') ?? '';
      const diff = new NumberedDiff(path ? MAX_TOTAL : MAX_FILE);
      if (isHere(sources, input.repo)) {
        await diffFromGit(sources, pull, path, diff);
      } else {
        const files = await readerFor(sources, input.repo).changedFiles(pull.number);
        for (const file of files.filter(
          (each) => !path || isUnder(each.path, path) || isUnder(each.oldPath ?? '', path),
        )) {
          diff.startFile(file.path);
          const reasons = [file.path, file.oldPath].map((name) => name && sources.hidden.ofPath(name, input.repo));
          diff.hideFile(reasons.find(Boolean));
          for (const line of (file.patch ?? 'GitHub gives no patch for this file.').split('\n')) diff.add(line);
        }
      }
      const source = `the diff of #${pull.number}`;
      return [{ source, trusted: hasTrustedCode(sources, input.repo, pull), text: diff.text() }];
    },
  });
}

/** GitHub's API stops at 3,000 files and leaves out large patches. */
async function diffFromGit(sources: Sources, pull: PullRequest, path: string, diff: NumberedDiff): Promise<void> {
  const { git, task } = sources;
  // Once merged, the head is part of the base branch, so only the base that GitHub recorded shows the change.
  const isLive = pull.state === 'open' && isTarget(sources, null, pull.number);
  const base = isLive ? trackingRef(task.base_branch) : pull.base.commit;
  await fetchMissing(sources, isLive ? [] : [base, pull.head.commit]);
  const proposed = { base, head: pull.head.commit };
  const hidden = await hiddenBlobs(sources, proposed);
  const visit = (line: string) => {
    const blobs = /^index (\w+)\.\.(\w+)/.exec(line)?.slice(1);
    if (blobs) diff.hideFile(blobs.map((blob) => hidden.get(blob)).find(Boolean));
    if (!line.startsWith('diff --git ')) return diff.add(line);
    diff.startFile(/^diff --git a\/(.*) b\/\1$/s.exec(line)?.[1] ?? line.slice('diff --git '.length));
  };
  const paths = path ? [path, ...(await otherNames(sources, proposed, path))] : [];
  await readProposedDiff(git, proposed, paths, (out) => eachLine(out, visit));
}

function isUnder(file: string, path: string): boolean {
  return `${file}/`.startsWith(`${path}/`);
}

/** Of files renamed to or from `path`. git sees a rename only if it is given both names. */
async function otherNames({ git }: Sources, proposed: Proposed, path: string): Promise<string[]> {
  const names: string[] = [];
  await eachProposedChange(git, proposed, (change) => {
    const outside = [change.path, change.oldPath].filter((name) => !isUnder(name, path));
    if (outside.length === 1) names.push(...outside);
  });
  return names.slice(0, MAX_RENAMES);
}

/** The blobs of each hidden change, with the reason. Within one path, a file moved out of hiding would look new. */
async function hiddenBlobs({ git, hidden }: Sources, proposed: Proposed): Promise<Map<string, string>> {
  const reasons = new Map<string, string>();
  if (!hidden.mayHide) return reasons;
  const note = ({ path, oldPath, blob, oldBlobs }: RawChange) => {
    const blobs = [...oldBlobs, blob ?? []].flat().filter((id) => id !== EMPTY_BLOB);
    const reason = hidden.ofChange([path, oldPath], blobs);
    if (reason) for (const id of blobs) reasons.set(id, reason);
  };
  await eachProposedChange(git, proposed, note, { everyRename: true });
  return reasons;
}

/** Lines end at a line feed alone, as git counts them, and a minified file's one line is never held whole. */
async function eachLine(output: NodeJS.ReadableStream, visit: (line: string) => void): Promise<void> {
  let rest = '';
  for await (const chunk of output.setEncoding('utf8')) {
    const lines = `${rest}${chunk}`.split('\n');
    rest = lines.pop()?.slice(0, 10 * MAX_LINE) ?? '';
    lines.forEach(visit);
  }
}

interface FileDiff {
  path: string;
  added: number;
  removed: number;
  lines: string[];
  size: number;
  cut: boolean;
  /** Why none of it is shown. */
  hidden?: string;
  /** The number of the new file's next line; null before the first hunk. */
  next: number | null;
}

/** Takes a unified diff line by line, in bounded memory. */
class NumberedDiff {
  readonly #files: FileDiff[] = [];
  readonly #maxFile: number;
  #size = 0;

  constructor(maxFile: number) {
    this.#maxFile = maxFile;
  }

  startFile(path: string): void {
    this.#files.push({ path, added: 0, removed: 0, lines: [], size: 0, cut: false, next: null });
  }

  /** With a reason, drops the rest of the present file. */
  hideFile(reason: string | null | undefined): void {
    const file = this.#files.at(-1);
    if (file && reason) file.hidden = reason;
  }

  add(line: string): void {
    const file = this.#files.at(-1);
    if (!file || file.hidden) return;
    const hunk = /^@@ -\S+ \+(\d+)/.exec(line);
    if (hunk) file.next = Number(hunk[1]);
    if (file.next === null && /^(index |--- |\+\+\+ |similarity )/.test(line)) return;
    if (file.next === null && line.startsWith('rename to ')) {
      file.path = line.slice('rename to '.length);
      return;
    }
    let number = '';
    if (file.next !== null && !hunk) {
      if (line.startsWith('+')) file.added++;
      if (line.startsWith('-')) file.removed++;
      if (/^[+ ]/.test(line)) number = `${file.next++} `;
    }
    file.cut ||= file.size >= this.#maxFile || this.#size >= MAX_TOTAL;
    if (file.cut) return;
    // In code, a hidden character is something to review, so it is spelt out and not dropped.
    const shown = `${number}${revealInvisible(truncate(line.replace(/\r$/, ''), MAX_LINE))}`;
    file.lines.push(shown);
    file.size += shown.length + 1;
    this.#size += shown.length + 1;
  }

  text(): string {
    const total = (side: 'added' | 'removed') => this.#files.reduce((sum, file) => sum + file[side], 0);
    const advice = this.#files.some(({ cut }) => cut) ? ' For a file marked "cut", call again with its path.' : '';
    return [
      `Files changed: ${this.#files.length} (+${total('added')} -${total('removed')}).${advice}`,
      ...this.#files.flatMap(({ path, added, removed, lines, cut, hidden }) =>
        hidden
          ? [`=== ${revealInvisible(path)} (hidden)`, hidden]
          : [`=== ${revealInvisible(path)} (+${added} -${removed}${cut ? ', cut' : ''})`, ...lines],
      ),
    ].join('\n');
  }
}
