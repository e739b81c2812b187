/** The name that `word` is most likely a slip of the fingers for, or undefined if none is that close. */
export function closest<Name extends string>(word: string, names: readonly Name[]): Name | undefined {
  const slips = word.length < 7 ? 1 : 2;
  return names
    .filter((name) => Math.abs(name.length - word.length) <= slips)
    .map((name) => ({ name, edits: editsBetween(word, name, slips) }))
    .filter(({ edits }) => edits <= slips)
    .sort((a, b) => a.edits - b.edits)[0]?.name;
}

/** Counts letters added, dropped, changed or swapped, and gives up past `limit`. */
function editsBetween(a: string, b: string, limit: number): number {
  if (a === b) return 0;
  if (limit === 0) return Number.POSITIVE_INFINITY;
  let same = 0;
  while (a[same] === b[same]) same++;
  const after = (inA: number, inB: number) => editsBetween(a.slice(same + inA), b.slice(same + inB), limit - 1);
  const swapped = a[same] === b[same + 1] && a[same + 1] === b[same];
  return 1 + Math.min(after(1, 0), after(0, 1), after(1, 1), swapped ? after(2, 2) : Number.POSITIVE_INFINITY);
}
