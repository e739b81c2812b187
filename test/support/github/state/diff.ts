const STATUS = { A: 'added', D: 'removed', M: 'modified', R: 'renamed', T: 'changed' };

/** GitHub leaves `patch` out for a very large change, at a size that it does not publish. */
const MAX_PATCH_LINES = 3000;

/** The files that differ between the merge base of two commits and `head`. */
export function changedFiles(bare, base, head) {
  const range = ['-M', `${base}...${head}`];
  const fields = bare.git('diff', '--raw', '-z', '--no-abbrev', ...range).split('\0');
  const patches = bare
    .git('diff', ...range)
    .split(/^diff --git /m)
    .slice(1);
  const files = [];
  while (fields.length > 1) {
    const [, , before, after, [letter]] = fields.shift().split(' ');
    const previous_filename = letter === 'R' ? fields.shift() : undefined;
    // git prints a change of type as a removal and an addition.
    const text = patches.splice(0, letter === 'T' ? 2 : 1).at(-1);
    const lines = /^@@.*/ms.exec(text)?.[0].replace(/\n$/, '').split('\n') ?? [];
    const [additions, deletions] = ['+', '-'].map((sign) => lines.filter((line) => line[0] === sign).length);
    files.push({
      sha: letter === 'D' ? before : after,
      filename: fields.shift(),
      previous_filename,
      status: STATUS[letter],
      additions,
      deletions,
      changes: additions + deletions,
      patch: lines.length > 0 && lines.length <= MAX_PATCH_LINES ? lines.join('\n') : undefined,
    });
  }
  return files;
}

/** The hunk of `patch` that shows `line` of that side: its place among the hunks, and its text up to that line. */
export function hunkAt(patch, side, line) {
  const otherSide = side === 'LEFT' ? '+' : '-';
  for (const [index, hunk] of (patch?.split(/\n(?=@@ )/) ?? []).entries()) {
    const lines = hunk.split('\n');
    let number = Number(/^@@ -(\d+)\S* \+(\d+)/.exec(hunk)[side === 'LEFT' ? 1 : 2]);
    const at = lines.findIndex(
      (text, row) => row > 0 && text[0] !== otherSide && text[0] !== '\\' && number++ === line,
    );
    if (at > 0) return { index, text: lines.slice(0, at + 1).join('\n') };
  }
  return null;
}
