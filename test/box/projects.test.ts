import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout, shell } from '../support/local-run.ts';
import { findTool, lacks, ROOT, scratch, writeFiles } from '../support/machine.ts';
import { lacksUserTools, link, runAsOrdinaryUser, setUpNode } from '../support/ordinary-user.ts';
import { readDecisions } from '../support/policy.ts';
import { packageRegistry } from '../support/registry.ts';

/** Go, Rust, uv and Yarn, from script/bootstrap. */
const LANGUAGES = join(ROOT, '.tools/languages');
const PLAYWRIGHT = join(ROOT, 'node_modules/playwright-core');

/** Each installs a tool under the home as its set-up action does, and gives the folder for PATH. */
const SET_UP = {
  node: setUpNode,
  languages: (home) => join(home, 'toolcache/languages/bin'),
  /** `playwright install` would download a browser to this place. Debian's stands in for it. */
  playwright(home) {
    const { browsers } = JSON.parse(readFileSync(join(PLAYWRIGHT, 'browsers.json'), 'utf8'));
    const { revision } = browsers.find(({ name }) => name === 'chromium-headless-shell');
    for (const program of ['chrome-headless-shell-linux64/chrome-headless-shell', 'chrome-linux/headless_shell']) {
      const path = `.cache/ms-playwright/chromium_headless_shell-${revision}/${program}`;
      writeFiles(home, { [path]: '#!/bin/sh\nexec chromium "$@"' });
      chmodSync(join(home, path), 0o755);
    }
    return [];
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
  Yarn: {
    tools: ['languages'],
    packages: { npm: { adder: { 'index.js': 'exports.add = (a, b) => a + b;' } } },
    files: {
      'package.json': JSON.stringify({ scripts: { test: 'node sum.test.js' } }),
      'sum.test.js': `require('assert').equal(require('adder').add(2, 3), 5);`,
      '.yarnrc.yml': 'enableTelemetry: false\nunsafeHttpWhitelist: ["127.0.0.*"]',
      '.gitignore': '.yarn\n.pnp.*\n',
    },
    programs: 'yarn node',
    steps: ['yarn add adder'],
    check: 'yarn test',
  },
  uv: {
    tools: ['languages'],
    packages: { python: { adder: { 'adder.py': 'def add(a, b): return a + b' } } },
    files: {
      'pyproject.toml': '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"',
      'check.py': 'from adder import add\nassert add(2, 3) == 5',
      '.gitignore': '.venv\nuv.lock\n',
    },
    programs: 'uv uvx',
    steps: ['uv cache clean && uv add adder && uv cache clean'],
    check: 'uv run check.py',
  },
  Go: {
    tools: ['languages'],
    packages: { go: { 'example.com/adder': { 'adder.go': 'package adder\nfunc Add(a, b int) int { return a + b }' } } },
    files: {
      'go.mod': 'module example.com/app\ngo 1.22\n',
      'main.go': 'package main\nimport "example.com/adder"\nfunc main() { if adder.Add(2, 3) != 5 { panic("wrong") } }',
    },
    programs: 'go gofmt',
    steps: ['go get example.com/adder', 'go install'],
    check: 'app',
    downloads: 0,
  },
  Cargo: {
    tools: ['languages'],
    packages: { cargo: { adder: { 'src/lib.rs': 'pub fn add(a: u8, b: u8) -> u8 { a + b }' } } },
    files: {
      'Cargo.toml': '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nadder = "1"',
      'src/main.rs': 'fn main() {}\n#[test] fn adds() { assert_eq!(adder::add(2, 3), 5); }',
      '.cargo/config.toml':
        '[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+REGISTRY"',
      '.gitignore': 'target\n',
    },
    programs: 'cargo rustc',
    steps: ['cargo install --debug --path . && app'],
    check: 'cargo test',
    downloads: 0,
  },
  'a front end, with its test in a browser': {
    tools: ['playwright'],
    needs: ['chromium'],
    packages: { npm: { 'playwright-core': PLAYWRIGHT } },
    files: {
      'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node page.test.js' } }),
      'index.html':
        '<button onclick="fetch(`/sum`).then(async (sum) => (this.textContent = await sum.text()))">Add</button>',
      'page.test.js': `import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { chromium } from 'playwright-core';
const server = createServer(({ url }, reply) => reply.setHeader('content-type', 'text/html').end(url === '/sum' ? 'Five' : readFileSync('index.html'))).listen(5173);
const browser = await chromium.launch();
const page = await browser.newPage();
page.setDefaultTimeout(200_000);
await page.goto('http://localhost:5173');
await page.getByText('Add').click();
await page.getByText('Five').screenshot({ path: '/tmp/after.png' });
await browser.close();
server.close();`,
      '.gitignore': 'node_modules\npackage-lock.json\n',
    },
    programs: 'npm node',
    steps: ['chromium --version', 'npm install playwright-core'],
    check: 'npm test',
  },
};

for (const [name, project] of Object.entries(PROJECTS)) {
  const { tools, needs = [], packages, files, programs, steps, check, downloads: downloadCount = 1 } = project;
  const shown = tools.includes('languages') ? { 'toolcache/languages': LANGUAGES } : {};
  const lacksLanguages = tools.includes('languages') && !existsSync(LANGUAGES) && lacks('.tools/languages');

  test.skipIf(lacksUserTools('cc', 'make', 'python3', ...needs) || lacksLanguages)(
    `as an ordinary user, an agent installs, builds, tests and commits through a hook with no refusal: ${name}`,
    { timeout: 400_000 },
    async () => {
      const { npmUrl, pythonUrl, downloads } = await packageRegistry(packages);
      const home = scratch({
        '.npmrc': `registry=${npmUrl}`,
        '.config/pip/pip.conf': `[global]\nindex-url=${pythonUrl}`,
      });
      const path = [...tools, 'node'].flatMap((tool) => SET_UP[tool](home));
      const env = { GOPROXY: npmUrl, GOSUMDB: 'off', UV_DEFAULT_INDEX: pythonUrl };
      const repository = checkout({
        ...Object.fromEntries(Object.entries(files).map(([file, text]) => [file, text.replace('REGISTRY', npmUrl)])),
        'hooks/pre-commit': `#!/bin/sh\n${check} && echo the hook passed`,
      });
      const lines = [
        `id -u; which ${programs}`,
        ...steps,
        'chmod +x hooks/pre-commit && git config core.hooksPath hooks && git add -A && git commit -m "Use adder"',
      ];

      const run = await runAsOrdinaryUser(
        repository,
        lines.map((line) => shell(line)),
        { home, path, env, shown },
      );

      expect(
        run.tool_calls.filter((call) => call.status !== 'success'),
        run.stderr,
      ).toEqual([]);
      expect(run.outputs[0]).toMatch(new RegExp(`^[1-9]\\d*(\n${home}/.*){2}$`));
      expect(run.outputs.at(-1)).toMatch(/the hook passed.*Use adder/s);
      expect(run).toMatchObject({ status: 0, branch: 'agent-tasks/1' });
      expect(new Set(downloads.requests.map(({ url }) => url)).size).toBe(downloadCount);
      expect(run.stderr).not.toContain('did not name its registry');
      const decisions = readDecisions(run.records);
      const server = downloadCount > 0 ? downloads.authority : new URL(npmUrl).host;
      expect(decisions).toContainEqual(expect.objectContaining({ resource: server, verdict: 'permit' }));
      // Chromium asks its maker for updates whatever it is told. The gateway refuses that by name.
      const refused = decisions.filter(
        ({ verdict, resource }) => verdict !== 'permit' && !/\.google(apis)?\.com:/.test(resource),
      );
      expect(refused).toEqual([]);
    },
  );
}
