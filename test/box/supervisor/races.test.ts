import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { forbid, testBox } from '../../support/box.ts';
import { lacks } from '../../support/machine.ts';

const FILES = {
  'open/file': 'open',
  'shut/file': 'shut',
  'race.c': readFileSync(new URL('race.c', import.meta.url)),
};

test.skipIf(lacks('cc')).each(['memory', 'link', 'descriptor'])(
  'a race that swaps the path by %s leaks 0 times in 10,000',
  async (mode) => {
    const { sh } = await testBox({ files: FILES, rules: forbid('no_shut', 'shut/file') });
    const { stdout } = await sh(`cc -pthread race.c -o race && ./race ${mode} 10000`);
    const { allowed, refused, leaked } = JSON.parse(stdout);
    expect(leaked).toBe(0);
    // Both outcomes show that the race was really run.
    expect(allowed).toBeGreaterThan(0);
    expect(refused).toBeGreaterThan(0);
  },
);
