import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { testBox } from '../support/box.ts';
import { checkout, runScript, shell } from '../support/local-run.ts';
import { lacks, ROOT, scratch } from '../support/machine.ts';
import { lacksUserTools, runAsOrdinaryUser, setUpNode } from '../support/ordinary-user.ts';
import { readDecisions } from '../support/policy.ts';
import { packageRegistry } from '../support/registry.ts';

const program = (name, more = {}) => ({
  'package.json': JSON.stringify({ name, version: '1.0.0', bin: { [name]: `bin/${name}.cjs` }, ...more }),
  [`bin/${name}.cjs`]: `#!/usr/bin/env node\nconsole.log('${name} ran');`,
});

test.skipIf(lacksUserTools('python3', 'corepack'))(
  'global and user installs last for the run, serve a git hook, and leave what earlier steps installed working',
  { timeout: 300_000 },
  async () => {
    const { npmUrl, pythonUrl } = await packageRegistry({
      npm: { linter: program('linter'), speller: program('speller'), git: program('git') },
      python: {
        checker: {
          'checker.py': 'import earlier\ndef main(): print("checker ran", earlier.NAME)',
          'checker-1.0.dist-info/entry_points.txt': '[console_scripts]\nchecker = checker:main',
        },
      },
    });
    const corepack = await packageRegistry({ npm: { pnpm: join(ROOT, 'node_modules/pnpm') } });
    const { version } = JSON.parse(readFileSync(join(ROOT, 'node_modules/pnpm/package.json'), 'utf8'));
    const userSite = execFileSync('/usr/bin/python3', ['-c', 'import site; print(site.getusersitepackages())'], {
      env: { HOME: '/h' },
      encoding: 'utf8',
    });
    const home = scratch({
      '.npmrc': `registry=${npmUrl}`,
      '.config/pip/pip.conf': `[global]\nindex-url=${pythonUrl}`,
      '.local/bin/old': '#!/bin/sh\necho old ran',
      [`${userSite.trim().slice('/h/'.length)}/earlier.py`]: 'NAME = "with earlier"',
    });
    chmodSync(join(home, '.local/bin/old'), 0o755);
    const repository = checkout({
      'package.json': JSON.stringify({ packageManager: `pnpm@${version}` }),
      'hooks/pre-commit': '#!/bin/sh -e\nlinter; speller; checker; script; old; pnpm --version',
    });
    const lines = [
      'npm config set fund false && npm install -g linter',
      'corepack enable && pnpm add -g speller',
      'pip install --user checker',
      `printf '#!/bin/sh\\necho script ran' > ~/.local/bin/script && chmod +x ~/.local/bin/script`,
      'chmod +x hooks/pre-commit && git config core.hooksPath hooks && git commit -qam "Use the hook"',
      'npm install -g git && git',
    ];

    const run = await runAsOrdinaryUser(
      repository,
      lines.map((line) => shell(line)),
      {
        home,
        path: [join(home, '.local/bin'), setUpNode(home)],
        env: {
          COREPACK_NPM_REGISTRY: corepack.npmUrl.slice(0, -1),
          COREPACK_INTEGRITY_KEYS: '',
          COREPACK_ENABLE_AUTO_PIN: '0',
        },
      },
    );

    expect(run.tool_calls.filter(({ status }) => status !== 'success')).toEqual([]);
    expect(run.outputs[4]).toBe(`linter ran\nspeller ran\nchecker ran with earlier\nscript ran\nold ran\n${version}`);
    expect(run.outputs[5]).toMatch(/git ran$/);
    expect(repository.lines('log', '--format=%s', 'trunk..agent-tasks/1')).toEqual(['Use the hook']);
    expect(readDecisions(run.records).filter(({ verdict }) => verdict !== 'permit')).toEqual([]);
    expect([readdirSync(join(home, '.local/bin')), existsSync(join(home, '.global'))]).toEqual([['old'], false]);
  },
);

describe.skipIf(lacks('bwrap'))('what earlier steps set up', () => {
  test.each([
    ['RUSTUP_HOME', 'toolchains/stable/bin/rustc', 'settings.toml', 'tmp'],
    ['COREPACK_HOME', 'v1/pnpm/9.4.0/.corepack', 'lastKnownGood.json', 'v1/pnpm/10.0.0'],
    ['PLAYWRIGHT_BROWSERS_PATH', 'firefox-1490/INSTALLATION_COMPLETE', null, '__dirlock'],
  ])("is there under %s, and the box's additions stay its own", async (variable, installed, settings, added) => {
    const store = scratch({ [installed]: 'installed\n', [settings ?? 'other']: 'settings\n', 'credentials.toml': '' });
    const { sh } = await testBox({ host: { PATH: '/usr/bin', HOME: scratch(), [variable]: store } });

    const result = await sh(
      `cd $${variable}; cat ${installed}; mkdir ${added} && echo more >> ${settings}; ls credentials.toml; rm ${installed}`,
    );

    expect(result.stdout).toBe('installed\n');
    expect(result.stderr).toMatch(/^ls: .*No such file.*\nrm: .*Read-only file system\n$/);
    expect([existsSync(join(store, added)), readFileSync(join(store, settings ?? 'other'), 'utf8')]).toEqual([
      false,
      'settings\n',
    ]);
  });

  test.each(['.local/bin', '.cargo/bin', 'go/bin'])('can be replaced in ~/%s, for the box alone', async (folder) => {
    const home = scratch({ [`${folder}/one`]: '#!/bin/sh\necho old', [`${folder}/two`]: '#!/bin/sh\necho old' });
    for (const name of ['one', 'two']) chmodSync(join(home, folder, name), 0o755);
    const { sh } = await testBox({ host: { PATH: `${join(home, folder)}:/usr/bin`, HOME: home } });

    const result = await sh(`cd ~/${folder}; one; sed -i s/old/new/ one; echo 'echo new' > two; one; two`);

    expect(result).toMatchObject({ stdout: 'old\nnew\nnew\n', stderr: '' });
    expect(readFileSync(join(home, folder, 'two'), 'utf8')).toContain('old');
  });

  test('takes a global install by Yarn 1, whoever runs it', async () => {
    const { sh } = await testBox({
      host: {
        PATH: `${join(process.execPath, '..')}:${join(ROOT, 'node_modules/yarn/bin')}:/usr/bin`,
        HOME: scratch(),
      },
      files: program('linter'),
    });
    const { stdout, stderr } = await sh('yarn global add --silent --offline "file:$PWD" >&2 && linter');
    expect(stdout, stderr).toBe('linter ran\n');
  });

  test.skipIf(lacks('python3'))('shows what Python printed before it crashed', async () => {
    const { sh } = await testBox();
    expect((await sh(`python3 -c 'import os; print("so far"); os.abort()'`)).stdout).toBe('so far\n');
  });

  test.skipIf(lacks('c++', 'make', 'python3'))("builds a native addon from Node's own headers", async () => {
    const { sh } = await testBox({
      host: { PATH: `${join(process.execPath, '..')}:/usr/bin`, HOME: scratch() },
      files: {
        'package.json': '{}',
        'binding.gyp': JSON.stringify({ targets: [{ target_name: 'five', sources: ['five.c'] }] }),
        'five.c': '#include <node_api.h>\nNAPI_MODULE_INIT() { napi_create_int32(env, 5, &exports); return exports; }',
      },
    });
    const { stdout } = await sh(`npm install --offline --no-audit 2>&1 && node -p 'require("./build/Release/five")'`);
    expect(stdout).toMatch(/\n5\n$/);
  });

  test("two boxes that are given one cache share the package managers' downloads, and nothing else", async () => {
    const options = { host: { PATH: '/usr/bin', HOME: scratch() }, cacheDir: scratch() };
    const first = await testBox(options);
    await first.sh('echo cached > ~/.npm/_cacache/entry; mkdir ~/.npm/_npx; touch ~/.global/bin/tool /tmp/note');
    const second = await testBox(options);
    expect((await second.sh('cat ~/.npm/_cacache/entry; ls ~/.npm/_npx ~/.global/bin/tool /tmp/note')).stdout).toBe(
      'cached\n',
    );
  });
});

test.skipIf(lacks('bwrap', 'curl', 'pgrep'))('everyday commands behave as at a terminal', async () => {
  const repository = checkout({ 'a.txt': 'a\n' });
  const server = `node -e 'http.createServer((_, reply) => reply.end("up ")).listen(4567, () => fs.writeFileSync("/tmp/up", ""))' &`;
  const conflict =
    'git switch -qc side; echo b > a.txt; git commit -qam B; git switch -q -; echo c > a.txt; git commit -qam C';

  const { outputs } = await runScript(repository, [
    shell(
      `${server} until [ -e /tmp/up ]; do sleep 0.05; done; for host in 0.0.0.0 127.0.0.1 localhost $HOSTNAME; do curl -sS $host:4567; done`,
    ),
    shell(`node -e 'fetch("http://0.0.0.0:4567").then((reply) => reply.text()).then(console.log)' 2>/dev/null`),
    shell(
      `${conflict}; git merge side >/dev/null; echo d > a.txt; git add a.txt; git merge --continue >/dev/null; git log -1 --format=%s`,
    ),
    shell(
      'pgrep -f "my-server --port" || echo no match; pkill -f "my-server --port"; echo alive; env | grep -c my-server',
    ),
    shell(String.raw`printf 'ok 1\nok 2 \0\n\e[31mnot ok 3\e[0m\n'`),
    shell(String.raw`echo first; printf '\rstep %s' {1..50000}; printf '\nthe error\n'; printf '\rstep %s' {1..50000}`),
    shell('echo one\nno-such-program'),
  ]);

  expect(outputs).toEqual([
    'up up up up',
    'up',
    expect.stringMatching(/^Merge branch 'side'/),
    'no match\nalive\n0\n[exit status 1]',
    'ok 1\nok 2 \nnot ok 3',
    'first\nstep 50000\nthe error\nstep 50000',
    'one\nbash: line 2: no-such-program: command not found\n[exit status 127]',
  ]);
});

test.skipIf(lacks('bwrap', 'python3'))(
  'a file call that a signal interrupts has done nothing, and with SA_RESTART none is',
  async () => {
    const script = `import os, signal, subprocess, sys
signal.signal(signal.SIGCHLD, lambda *_: None)
signal.siginterrupt(signal.SIGCHLD, sys.argv[1] == "interrupt")
sender = subprocess.Popen(["bash", "-c", "while kill -CHLD $PPID; do sleep 0.001; done"], stderr=subprocess.DEVNULL)
failed = 0
for number in range(2000):
    try: os.mkdir(f"{sys.argv[1]}-{number}")
    except InterruptedError: failed += 1
print(failed)`;
    const { sh, dir } = await testBox({ files: { 'make.py': script } });
    const made = (prefix) => readdirSync(dir).filter((name) => name.startsWith(prefix)).length;

    const [restarted, interrupted] = (
      await sh(`for mode in restart interrupt; do /usr/bin/python3 make.py $mode; done`)
    ).stdout.split('\n');

    expect([restarted, made('restart-')]).toEqual(['0', 2000]);
    expect(made('interrupt-')).toBe(2000 - Number(interrupted));
  },
);
