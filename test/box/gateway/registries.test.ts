import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findRegistries } from '../../../src/box/gateway/registries.ts';
import { permitHost, registriesAt, testGateway } from '../../support/gateway.ts';
import { findTool, lacks, scratch } from '../../support/machine.ts';
import { webServer } from '../../support/web.ts';

const TOKEN = 'npm-token-0123456789';

/** A runner whose only package manager is the real npm, with this `~/.npmrc`. */
function npmRunner(npmrc, more = {}) {
  const home = scratch({ '.npmrc': npmrc, 'bin/.keep': '' });
  symlinkSync(process.execPath, join(home, 'bin/node'));
  symlinkSync(findTool('npm'), join(home, 'bin/npm'));
  return { HOME: home, PATH: join(home, 'bin'), ...more };
}

function script(folder, name) {
  chmodSync(join(folder, name), 0o755);
  return folder;
}

test('npm installs a scoped package with credentials that only the gateway holds', async () => {
  const source = scratch({ 'package/package.json': '{"name":"@acme/lib","version":"1.0.0"}' });
  const tarball = execFileSync('tar', ['-cz', '-C', source, 'package']);
  const scoped = await webServer(
    ({ url, headers }, response) => {
      if (headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
      const version = { name: '@acme/lib', version: '1.0.0', dist: { tarball: `${scoped.url}/npm/lib.tgz` } };
      const document = { name: '@acme/lib', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } };
      response.end(url.endsWith('.tgz') ? tarball : JSON.stringify(document));
    },
    { host: 'scoped.test' },
  );
  const main = await webServer((_request, response) => response.writeHead(404).end('{}'));
  const npmrc = [
    `registry=${main.url}/`,
    `@acme:registry=${scoped.url}/npm/`,
    `//${scoped.authority}/npm/:_authToken=\${NODE_AUTH_TOKEN}`,
  ];
  const registries = await findRegistries(npmRunner(npmrc.join('\r\n'), { NODE_AUTH_TOKEN: TOKEN }), scratch());
  const { run, env, refusals, secrets } = await testGateway({ rules: '', registries });
  const project = scratch({ 'package.json': '{}' });

  const install = await run('npm', ['install', '@acme/lib'], { cwd: project });

  expect(install).toMatchObject({ status: 0 });
  expect(existsSync(join(project, 'node_modules/@acme/lib/package.json'))).toBe(true);
  expect([registries.hosts.toSorted(), refusals]).toEqual([['api.test', 'scoped.test'], []]);
  expect(JSON.stringify([env, readFileSync(env.NPM_CONFIG_USERCONFIG, 'utf8'), main.requests])).not.toContain(TOKEN);
  expect(secrets.foundIn(TOKEN)).toBe(true);
});

test("the runner's registry credential is added only to reads under its own path, and scrubbed from replies", async () => {
  const web = await webServer(({ headers }, response) => response.end(`${headers.authorization};`));
  const credentials = [{ url: `${web.url}/npm/`, authorization: `Bearer ${TOKEN}` }];
  const { curl } = await testGateway({
    rules: permitHost('api.test'),
    registries: registriesAt([web.url], { credentials }),
  });

  expect(await curl(`${web.url}/npm/lib`, `${web.url}/other`)).toBe('Bearer [REDACTED];undefined;');
  expect(await curl('-X', 'PUT', `${web.url}/npm/lib`)).toBe('undefined;');
});

test("each of npm's ways to give a credential is read, and goes in the clear only to a plain registry", async () => {
  const npmrc = `registry=http://plain.test/
@in:registry=https://robot:p%40ss@inline.test/
//plain.test/:_auth = "${btoa('a:b')}"
//pair.test/:username=c
//pair.test/:_password=${btoa('d')}
//unset.test/:_authToken=XXXXX-XXXXX-XXXXX-XXXXX
; //comment.test/:_authToken=no`;
  const host = npmRunner(npmrc, { 'npm_config_//variable.test/:_authToken': TOKEN });

  const { credentials, ...rest } = await findRegistries(host, scratch());

  expect(credentials).toEqual([
    { url: 'http://plain.test/', authorization: `Basic ${btoa('a:b')}` },
    { url: 'https://pair.test/', authorization: `Basic ${btoa('c:d')}` },
    { url: 'https://variable.test/', authorization: `Bearer ${TOKEN}` },
    { url: 'https://inline.test', authorization: `Basic ${btoa('robot:p@ss')}` },
  ]);
  expect(JSON.stringify(rest)).not.toContain('robot');
});

test('a home and a registry with a UUID in them, which npm will not print, are still found', async () => {
  const id = '123e4567-e89b-42d3-a456-426614174000';
  const folder = scratch({ [`${id}/.npmrc`]: `registry=https://feed.test/${id}/\n//feed.test/:_authToken=${TOKEN}` });

  const registries = await findRegistries(npmRunner('', { HOME: join(folder, id) }), scratch());

  expect(registries).toMatchObject({
    urls: [`https://feed.test/${id}/`],
    credentials: [{ url: 'https://feed.test/' }],
    warnings: [],
  });
});

test('no file or program in the workspace has a say in which registries are open', async () => {
  const workspace = scratch({
    'package.json': '{}',
    '.npmrc': 'registry=https://from-pull-request.test/',
    'bin/npm': '#!/bin/sh\n: > "$0.ran"',
  });
  script(workspace, 'bin/npm');
  const host = npmRunner('registry=https://runner.test/', { NPM_CONFIG_USERCONFIG: join(workspace, '.npmrc') });
  const link = join(scratch(), 'link');
  symlinkSync(join(workspace, 'bin'), link);

  const { hosts } = await findRegistries({ ...host, PATH: `${workspace}/bin:${link}:bin:${host.PATH}` }, workspace);

  expect(hosts).toEqual(['runner.test']);
  expect(existsSync(join(workspace, 'bin/npm.ran'))).toBe(false);
});

test.skipIf(lacks('python3'))("pip's indexes reach the box without their logins", async () => {
  const home = scratch({
    'pip.conf':
      '[global]\nindex-url = https://robot:secret@index.test/simple\nextra-index-url =\n  https://a.test/\n  https://b.test/\n',
  });
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  const PATH = script(scratch({ pip: `#!/bin/sh\nexec ${python} -m pip "$@"` }), 'pip');

  const { hosts, env, credentials } = await findRegistries(
    { HOME: home, PATH, PIP_CONFIG_FILE: join(home, 'pip.conf') },
    scratch(),
  );

  expect(hosts).toEqual(expect.arrayContaining(['index.test', 'a.test', 'b.test']));
  expect(env).toMatchObject({
    PIP_INDEX_URL: 'https://index.test/simple',
    PIP_EXTRA_INDEX_URL: 'https://a.test/ https://b.test/',
  });
  expect(credentials).toEqual([{ url: 'https://index.test', authorization: `Basic ${btoa('robot:secret')}` }]);
});

test('a package manager that fails gives a warning, and a public index brings its download host', async () => {
  const PATH = script(scratch({ npm: '#!/bin/sh\nexit 3', uv: '' }), 'npm');

  const { hosts, warnings } = await findRegistries({ PATH }, scratch());

  expect(hosts).toEqual(['pypi.org', 'files.pythonhosted.org']);
  expect(warnings).toEqual([expect.stringContaining('npm did not name its registry')]);
});
