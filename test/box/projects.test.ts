import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, checkout, cli, runArguments, shell } from '../support/local-run.ts';
import { findTool, lacks, ROOT, scratch, writeFiles } from '../support/machine.ts';
import { readDecisions } from '../support/policy.ts';
import { packageRegistry } from '../support/registry.ts';

const NOBODY = 65534;
const isRoot = process.getuid() === 0;

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/** Each installs a tool under the home as its set-up action does, and gives the folder for PATH. */
const SET_UP = {
  node(home) {
    const root = join(home, 'toolcache/node/24/x64');
    cpSync(process.execPath, join(root, 'bin/node'));
    const ownLibraries = process.report.getReport().sharedObjects.filter((path) => /^\/(?!usr|lib).*\.so/.test(path));
    for (const path of ownLibraries) cpSync(realpathSync(path), join(root, 'lib', basename(path)));
    const npm = join(realpathSync(findTool('npm')), '../..');
    cpSync(npm, join(root, 'lib/node_modules/npm'), { recursive: true, dereference: true });
    link('../lib/node_modules/npm/bin/npm-cli.js', join(root, 'bin/npm'));
    return join(root, 'bin');
  },
  pnpm(home) {
    const packages = join(home, 'setup-pnpm/node_modules');
    cpSync(join(ROOT, 'node_modules/pnpm'), join(packages, 'pnpm'), { recursive: true });
    link('../pnpm/bin/pnpm.cjs', join(packages, '.bin/pnpm'));
    return join(packages, '.bin');
  },
  python(home) {
    const root = join(home, 'toolcache/Python/3/x64');
    execFileSync('/usr/bin/python3', ['-m', 'venv', '--copies', root]);
    return join(root, 'bin');
  },
  compiler(home) {
    cpSync(realpathSync(findTool('make')), join(home, '.local/bin/make'));
    writeFiles(home, { 'opt/cc/bin/cc': `#!/bin/sh\nexec ${findTool('cc')} "$@"` });
    chmodSync(join(home, 'opt/cc/bin/cc'), 0o755);
    link('../../opt/cc/bin/cc', join(home, '.local/bin/cc'));
    return join(home, '.local/bin');
  },
};

const PROJECTS = {
  pnpm: {
    tools: ['pnpm'],
    packages: { npm: { adder: { 'index.js': 'exports.add = (a, b) => a + b;' } } },
    files: {
      'package.json': JSON.stringify({ scripts: { build: 'node build.js', test: 'node --test' } }),
      'build.js': `require('fs').writeFileSync('built.json', String(require('adder').add(2, 3)));`,
      'sum.test.js': `require('assert').equal(require('./built.json'), 5);`,
      '.gitignore': 'node_modules\nbuilt.json\n',
    },
    programs: 'pnpm node',
    steps: ['pnpm add adder', 'pnpm build'],
    check: 'pnpm test',
  },
  Python: {
    tools: ['python'],
    packages: { python: { adder: { 'adder.py': 'def add(a, b): return a + b' } } },
    files: {
      'app/__main__.py': 'from adder import add\nprint(add(2, 3))',
      'test_app.py': `import subprocess, sys, unittest
class App(unittest.TestCase):
    def test_adds(self): self.assertEqual(subprocess.check_output([sys.executable, "app.pyz"]), b"5\\n")`,
      '.gitignore': '.venv\n__pycache__\napp.pyz\n',
    },
    programs: 'python pip',
    steps: ['python -m venv .venv && .venv/bin/pip install adder', '.venv/bin/python -m zipapp app'],
    check: '.venv/bin/python -m unittest',
  },
  C: {
    tools: ['compiler'],
    packages: { npm: { adder: { 'adder.c': 'int add(int a, int b) { return a + b; }' } } },
    files: {
      'main.c': '#include <stdlib.h>\nint add(int, int);\nint main(void) { exit(add(2, 3) != 5); }',
      Makefile: 'main: main.o package/adder.o\ncheck: main\n\t./main\n',
      '.gitignore': 'package\n*.tgz\n*.o\nmain\n',
    },
    programs: 'make cc',
    steps: ['npm pack adder && tar -xf adder-1.0.0.tgz', 'make -j2'],
    check: 'make check',
  },
};

test.skipIf(lacks('bwrap', 'cc', 'make', 'python3', ...(isRoot ? ['setpriv'] : []))).each(Object.entries(PROJECTS))(
  'as an ordinary user, an agent installs, builds, tests and commits through a hook with no refusal: %s',
  { timeout: 300_000 },
  async (_, { tools, packages, files, programs, steps, check }) => {
    const { npmUrl, pythonUrl, downloads } = await packageRegistry(packages);
    const home = scratch({
      '.npmrc': `registry=${npmUrl}`,
      '.config/pip/pip.conf': `[global]\nindex-url=${pythonUrl}`,
    });
    const folders = [...tools, 'node'].map((name) => SET_UP[name](home));
    cpSync(dirname(CLI), join(home, 'action'), { recursive: true });
    const repository = checkout({ ...files, 'hooks/pre-commit': `#!/bin/sh\n${check} && echo the hook passed` });
    const calls = [
      `id -u; which ${programs}`,
      ...steps,
      check,
      'chmod +x hooks/pre-commit && git config core.hooksPath hooks && git add -A && git commit -m "Use adder"',
    ];
    const args = runArguments(
      repository,
      calls.map((line) => shell(line)),
      { flags: ['--json'] },
    );

    const program = [join(folders.at(-1), 'node'), join(home, 'action/cli.js')];
    if (isRoot) {
      const script = dirname(args[args.indexOf('--issue') + 1]);
      execFileSync('chown', ['-Rh', `${NOBODY}:${NOBODY}`, home, repository.dir, script]);
      program.unshift(findTool('setpriv'), `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups');
    }
    const env = { HOME: home, PATH: [...folders, '/usr/bin', '/bin', dirname(findTool('bwrap'))].join(':') };
    const { status, stdout, stderr } = await cli(args, { program, env, cwd: home });

    const { tool_calls, branch, records } = JSON.parse(stdout);
    expect(
      tool_calls.filter((call) => call.status !== 'success'),
      stderr,
    ).toEqual([]);
    expect(tool_calls[0].output).toMatch(new RegExp(`^[1-9]\\d*(\n${home}/.*){2}$`));
    expect(tool_calls.at(-1).output).toMatch(/the hook passed.*Use adder/s);
    expect({ status, branch }).toEqual({ status: 0, branch: 'agent-tasks/1' });
    expect(downloads.requests).toHaveLength(1);
    const decisions = readDecisions(records);
    expect(decisions).toContainEqual(expect.objectContaining({ resource: downloads.authority, verdict: 'permit' }));
    expect(decisions.filter(({ verdict }) => verdict !== 'permit')).toEqual([]);
  },
);
