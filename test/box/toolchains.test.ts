import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { testBox } from '../support/box.ts';
import { scratch } from '../support/machine.ts';

const CANARY = 'canary-5f1c9e';

/** A box whose launcher has this home. Each of `programs` prints the file that it names, which it needs beside it. */
function boxWithHome({
  path,
  programs = {},
  links = {},
  files = {},
  variables = (_home) => ({}),
  workspace = undefined,
}) {
  const needed = Object.values(programs).map((file) => [file, 'ran\n']);
  const scripts = Object.entries(programs).map(([program, file]) => [program, `#!/bin/sh\ncat ~/${file}`]);
  const home = scratch({ ...files, ...Object.fromEntries([...needed, ...scripts]) });
  for (const program of Object.keys(programs)) chmodSync(join(home, program), 0o755);
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(home, link)), { recursive: true });
    symlinkSync(target, join(home, link));
  }
  const PATH = [...path.map((folder) => join(home, folder)), process.env.PATH].join(':');
  const place = workspace && { workspace: { source: join(home, workspace), path: join(home, workspace) } };
  return testBox({ host: { HOME: home, PATH, ...variables(home) }, ...place });
}

test.each(
  Object.entries({
    'a tool cache': {
      path: ['cache/node/24/x64/bin'],
      programs: { 'cache/node/24/x64/bin/tool': 'cache/node/24/x64/lib/data' },
      files: { 'cache/node/24/x64/etc/npmrc': CANARY },
    },
    'cargo and rustup': {
      path: ['.cargo/bin'],
      programs: { '.cargo/bin/tool': '.rustup/toolchains/stable/data' },
      files: { '.cargo/credentials.toml': CANARY, '.cargo/config.toml': CANARY },
    },
    "a version manager's shims": {
      path: ['.pyenv/shims'],
      programs: { '.pyenv/shims/tool': '.pyenv/versions/3/data' },
      files: { '.pyenv/.env': CANARY },
    },
    'pipx, through a link in ~/.local/bin': {
      path: ['.local/bin'],
      programs: { '.local/share/pipx/venvs/t/bin/tool': '.local/share/pipx/venvs/t/lib/data' },
      links: { '.local/bin/tool': '../share/pipx/venvs/t/bin/tool', '.local/bin/key': '../../.ssh/id_rsa' },
      files: { '.local/share/keyrings/login': CANARY, '.ssh/id_rsa': CANARY },
    },
    "pnpm's set-up action": {
      path: ['setup-pnpm/node_modules/.bin'],
      programs: { 'setup-pnpm/node_modules/.bin/tool': 'setup-pnpm/node_modules/pnpm/data' },
      files: { 'setup-pnpm/.npmrc': CANARY },
    },
    'a link to the current version': {
      path: ['.sdk/current/bin'],
      programs: { '.sdk/21/bin/tool': '.sdk/21/conf/data' },
      links: { '.sdk/current': '21' },
      files: { '.sdk/21/boot/loader.jar': '', '.sdk/21/conf/settings.xml': CANARY },
    },
    '~/bin, with the home itself on PATH': {
      path: ['bin', '.', '..'],
      programs: { 'bin/tool': 'bin/data' },
      files: { 'bin/.netrc': CANARY, 'src/private/notes': CANARY, '.npmrc': CANARY },
    },
    "Go's own root, and not the GOPATH around ~/go/bin": {
      path: ['sdk/go/bin', 'go/bin'],
      programs: { 'sdk/go/bin/tool': 'sdk/go/src/data' },
      files: { 'sdk/go/go.env': '', 'go/bin/other': '', 'go/src/private/notes': CANARY },
    },
    'a root that a variable names': {
      path: ['bin'],
      programs: { 'bin/tool': 'jdk/lib/data' },
      variables: (home) => ({ JAVA_HOME: join(home, 'jdk') }),
      files: { 'jdk/signing.p12': CANARY },
    },
  }),
)('a toolchain runs without the credentials beside it: %s', async (_, layout) => {
  const { sh } = await boxWithHome(layout);
  expect(await sh('tool')).toMatchObject({ stdout: 'ran\n', refusals: [] });
  expect((await sh(`grep -Rl ${CANARY} ~`)).stdout).toBe('');
});

test('a toolchain is read-only, and the folder around it can hold a cache', async () => {
  const { sh } = await boxWithHome({ path: ['sdk/24/bin'], programs: { 'sdk/24/bin/tool': 'sdk/24/lib/data' } });
  expect((await sh('echo > ~/sdk/24/bin/tool')).stderr).toContain('Read-only file system');
  expect((await sh('mkdir ~/sdk/cache')).status).toBe(0);
});

test('no link leads from PATH to an undecided view of the workspace, or from the workspace to the home', async () => {
  const { sh } = await boxWithHome({
    workspace: 'project',
    path: ['view', 'project/bin', 'project/tools'],
    programs: { 'private/bin/tool': 'private/lib/data' },
    files: { 'project/config/notes': '' },
    links: { view: 'project/config', 'project/bin/tool': '../../private/bin/tool', 'project/tools': '../private' },
  });
  expect((await sh('ls -d ~/{project,view,private}')).stdout).toMatch(/^\S+\/project\n$/);
});
