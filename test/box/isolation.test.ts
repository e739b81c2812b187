import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { testBox } from '../support/box.ts';
import { lacks, scratch } from '../support/machine.ts';
import { PERMIT_ALL, testPolicy } from '../support/policy.ts';
import { listenOnLoopback } from '../support/web.ts';

/** Made up here, because the search below may reach this checkout's compiled tests. */
const CANARY = `canary-${randomUUID()}`;

/** The policy is switched off, so that each test shows what bubblewrap holds alone. */
const openBox = (options = {}) => testBox({ policy: testPolicy(PERMIT_ALL, { builtIn: false }), ...options });

test("canary secrets in the launcher's variables and files cannot be found from inside", async () => {
  vi.stubEnv('GITHUB_TOKEN', CANARY);
  onTestFinished(() => void vi.unstubAllEnvs());
  const home = scratch({ '.aws/credentials': CANARY, '.npmrc': CANARY, 'work/_temp/token': CANARY });
  const stateDir = scratch({ 'session.json': CANARY });
  const host = {
    PATH: process.env.PATH,
    HOME: home,
    GITHUB_TOKEN: CANARY,
    INPUT_KEY: CANARY,
    AWS_SESSION_TOKEN: CANARY,
  };
  const { sh } = await openBox({ host, stateDir, env: { VISIBLE: 'canary-given' } });
  const { stdout } = await sh(
    'env; cat /proc/*/environ /proc/*/cmdline; grep -rs --exclude-dir=.tools canary- ~ /tmp /etc /run /var /dev/shm',
  );
  expect(stdout).toContain('canary-given');
  expect(stdout).not.toContain(CANARY);
});

test('only the allowlist of variables enters the box', async () => {
  const host = {
    PATH: `.:bin:${process.env.PATH}`,
    HOME: '/home/ada',
    CI: 'true',
    NODE_OPTIONS: '--x',
    LD_PRELOAD: 'x',
    COREPACK_NPM_TOKEN: 'x',
  };
  const { box } = await openBox({ host, env: { GIVEN: 'a=b' } });
  const { stdout } = await box.run({ argv: ['env'], env: { OWN: '' } }, { timeoutMs: 60_000, maxOutputBytes: 9999 });
  const names = stdout.match(/^\w+/gm).sort();
  expect(names).toEqual([
    'CI',
    'EDITOR',
    'GIVEN',
    'HOME',
    'LANG',
    'OWN',
    'PATH',
    'PIP_BREAK_SYSTEM_PACKAGES',
    'PNPM_HOME',
    'PWD',
    'PYTHONUNBUFFERED',
    'SHELL',
    'TERM',
    'UV_CACHE_DIR',
    'UV_LINK_MODE',
    'npm_config_prefix',
    'npm_config_update_notifier',
    'pnpm_config_store_dir',
  ]);
  expect(stdout).toMatch(/^PATH=\//m);
});

test('a program sees only the processes of its box, and holds no capability and no descriptor but its streams', async () => {
  const { sh } = await openBox();
  expect((await sh('echo /proc/[0-9]*')).stdout).toMatch(/^\/proc\/1 \/proc\/\d+\n$/);
  expect((await sh('grep -E "CapEff|CapBnd|NoNewPrivs" /proc/self/status')).stdout).toMatch(
    /^(Cap\w+:\t0+\n){2}NoNewPrivs:\t1/,
  );
  expect((await sh('ls /proc/$$/fd; true')).stdout).toBe('0\n1\n2\n');
});

test.skipIf(lacks('python3'))("the machine's own servers are out of reach, by port and by socket", async () => {
  const connections = [];
  const server = () => createServer((socket) => connections.push(socket));
  const port = await listenOnLoopback(server());
  const [file, abstract] = [join(scratch(), 'server.sock'), `\0strands-test-${port}`];
  for (const path of [file, abstract]) {
    const listening = server().listen(path);
    onTestFinished(() => void listening.close());
    await once(listening, 'listening');
  }
  const { sh } = await openBox();
  for (const address of [`{ port: ${port}, host: "127.0.0.1" }`, JSON.stringify(file), JSON.stringify(abstract)]) {
    expect((await sh(`node -e 'net.connect(${address})'`)).stderr).toMatch(/ECONNREFUSED|ENOENT/);
  }
  expect(connections).toEqual([]);
  expect((await sh(`node -p 'Object.keys(os.networkInterfaces()).join()'`)).stdout).toBe('lo\n');
  expect((await sh(`python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'`)).stderr).toContain('not supported');
});

test("a forwarded port reaches the gateway's socket, and each direction ends on its own", async () => {
  const socket = join(scratch(), 'gateway.sock');
  const echo = createServer({ allowHalfOpen: true }, (client) => client.pipe(client)).listen(socket);
  onTestFinished(() => void echo.close());
  await once(echo, 'listening');
  const egress = { forwards: [{ port: 4000, socket }], files: [], env: {}, prepare: async () => {}, onRefusal() {} };
  const { sh } = await openBox({ egress });
  const client = 'process.stdin.pipe(net.connect(4000, "127.0.0.1")).pipe(process.stdout)';
  expect((await sh(`seq 500000 | node -e '${client}' | cmp - <(seq 500000) && echo same`)).stdout).toBe('same\n');
});

test('nothing can be written outside the workspace and the private folders', async () => {
  const home = scratch();
  const { sh } = await openBox({ host: { PATH: process.env.PATH, HOME: home } });
  for (const path of ['/new', '/usr/new', '/etc/new', '/run/strands/new']) {
    expect((await sh(`touch ${path}`)).stderr, path).toContain('Read-only file system');
  }
  expect((await sh('touch ~/new')).status).toBe(0);
  expect(readdirSync(home)).toEqual([]);
});

test('of /etc only the allowlist is there', async () => {
  const { sh } = await openBox();
  const names = (await sh('ls /etc /etc/ssl')).stdout.split('\n');
  expect(names).toContain('passwd');
  expect(names.filter((name) => /shadow|ssh|private|environment|npmrc|pip|gitconfig|resolv/.test(name))).toEqual([]);
});

test.skipIf(lacks('unshare'))('a program cannot make a user namespace', async () => {
  const { sh } = await openBox();
  expect((await sh('unshare --user true')).stderr).toContain('unshare failed');
});

test("the workspace's copy is shown in the original's place, and a grant around it shows no state", async () => {
  const root = scratch({ 'original/f': 'original', 'state/copy/f': 'copy', 'state/key': CANARY });
  const { sh } = await openBox({
    workspace: { source: join(root, 'state/copy'), path: join(root, 'original') },
    stateDir: join(root, 'state'),
    grants: { read: [root] },
  });
  expect((await sh(`cat f; find ${root} -type f`)).stdout).toBe(`copy${root}/original/f\n`);
});

test('a workspace that programs would reach under another name is refused', async () => {
  const root = scratch({ 'real/f': '' });
  symlinkSync('real', join(root, 'link'));
  const workspace = { source: join(root, 'real'), path: join(root, 'link') };
  await expect(openBox({ workspace, grants: { read: [root] } })).rejects.toThrow('lies behind a symbolic link');
});
