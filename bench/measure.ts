/** Shared by the benchmarks. Each figure is a ratio or a count from one run, printed beside its target. */

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Runs each named piece of work in turn, `rounds` times after one warm-up round, and gives each one's median in
 * milliseconds. A piece of work that returns a number has timed itself.
 */
export async function interleaved(rounds, works) {
  const times = Object.fromEntries(Object.keys(works).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, work] of Object.entries(works)) {
      const start = performance.now();
      const own = await work();
      if (round > 0) times[name].push(typeof own === 'number' ? own : performance.now() - start);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}

/** Prints one row of a Markdown table. A missed target makes the benchmark exit with status 1. */
export function row(name, value, { atMost = undefined, atLeast = undefined, unit = '×', detail = '' }) {
  const met = atMost === undefined ? value >= atLeast : value <= atMost;
  const target = atMost === undefined ? `at least ${atLeast}${unit}` : `at most ${atMost}${unit}`;
  const shown = Number.isInteger(value) ? value : value.toFixed(2);
  console.log(`| ${name} | ${shown}${unit} | ${target}${met ? '' : ' **missed**'} | ${detail} |`);
  if (!met) process.exitCode = 1;
}
