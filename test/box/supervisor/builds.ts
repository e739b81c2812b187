import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { testBox } from '../../support/box.ts';
import { lacks, ROOT } from '../../support/machine.ts';

/** Compiled once for each version of the source. */
function sanitized() {
  const hash = createHash('sha256');
  for (const file of globSync(join(ROOT, 'src/box/supervisor/*.[ch]')).sort()) hash.update(readFileSync(file));
  const program = join(ROOT, 'node_modules/.cache/supervisor', hash.digest('hex'));
  if (!existsSync(program)) {
    mkdirSync(dirname(program), { recursive: true });
    execFileSync(join(ROOT, 'script/build-supervisor'), ['--sanitized', `${program}.${process.pid}`]);
    renameSync(`${program}.${process.pid}`, program);
  }
  return program;
}

/** The system's Python comes first, as a version manager's shim is slow to start. */
const host = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin:${process.env.PATH}`, HOME: process.env.HOME };

const releasedBox = (options = {}) => testBox({ host, ...options });

/** A sanitizer's report ends the supervisor, and the box then warns. */
async function sanitizedBox(options = {}) {
  const scene = await releasedBox({ ...options, supervisor: sanitized() });
  onTestFinished(() => expect(scene.log.lines).toEqual([]));
  return scene;
}

/** For `describe.each`: a name, and a `testBox` on that build of the supervisor. */
export const BUILDS = [['released', releasedBox], ...(lacks('cc') ? [] : [['sanitized', sanitizedBox]])];
