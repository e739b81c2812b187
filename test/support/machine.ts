import { execFileSync } from 'node:child_process';
import { accessSync, constants, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';

export const ROOT = resolve(import.meta.dirname, '../..');

/** The folder that holds the built `action-*` folders. `script/build --out DIR` makes another. */
export const BUILT = process.env.STRANDS_BUILT ?? ROOT;

/** Saves the tests from compiling a bundle at each of its many starts. Benchmarks start cold, as a job does. */
export const COMPILE_CACHE = process.env.VITEST ? { NODE_COMPILE_CACHE: join(ROOT, '.tools/compile-cache') } : {};

let links = '';

/** A folder with the programs that a run starts outside its box, and no package manager to ask for its registry. */
export function toolsOnly() {
  if (links) return links;
  links = join(ROOT, '.tools/path');
  mkdirSync(links, { recursive: true });
  const names = 'git git-lfs bwrap node sh bash sed basename dirname uname grep expr wc cat tr';
  const link = `for name in ${names}; do [ -e $name ] || ! found=$(command -v $name) || ln -sf "$found" .; done; true`;
  execFileSync('sh', ['-c', link], { cwd: links });
  return links;
}

/** `PATH` for a run. A test's has no package manager, as asking one for its registry is a fifth of a short run. */
export const runPath = () => (process.env.VITEST ? toolsOnly() : process.env.PATH);

/** The same for a test whose project needs npm. */
export const pathWithNpm = () => `${dirname(process.execPath)}:${toolsOnly()}`;

/** A program from PATH or from what script/bootstrap installed; undefined if it is in neither. */
export function findTool(name) {
  const folders = [
    ...(process.env.PATH ?? '').split(delimiter),
    ...['test', 'llama'].map((name) => join(ROOT, '.tools', name, 'bin')),
  ];
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** For `skipIf`: says loudly that a tool is missing, and fails instead when CI is true. */
export function lacks(...names) {
  const missing = names.filter((name) => !findTool(name)).join(', ');
  if (!missing) return false;
  if (process.env.CI === 'true') throw new Error(`These tests need ${missing}. Run script/bootstrap --tests.`);
  console.warn(`SKIPPED: some tests need ${missing}. Run script/bootstrap --tests to see how to install it.`);
  return true;
}

/** A new folder with these files in it, removed when the test ends. */
export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'strands-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** A Log that keeps its lines. */
export function keptLog() {
  const lines = [];
  return { lines, info: (line) => lines.push(line), warn: (line) => lines.push(line) };
}
