import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, globSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testBox } from '../../support/box.ts';
import { registriesAt, testGateway } from '../../support/gateway.ts';
import { findTool, lacks, scratch } from '../../support/machine.ts';
import { listenOnLoopback, webServer } from '../../support/web.ts';

/** Debian keeps the server's programs off PATH. */
const INITDB = findTool('initdb') ?? globSync('/usr/lib/postgresql/*/bin/initdb').at(-1);
const NOBODY = 65_534;

async function freePort() {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), 'close');
  return port;
}

async function startPostgres() {
  const folder = scratch();
  chmodSync(folder, 0o777);
  // PostgreSQL will not run as root.
  const options = { cwd: folder, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }), env: {} };
  execFileSync(INITDB, ['--no-sync', '--auth=trust', '--username=app', 'data'], options);
  const port = await freePort();
  const server = spawn(
    join(dirname(INITDB), 'postgres'),
    ['-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', '', '-F'],
    options,
  );
  const exited = once(server, 'exit');
  onTestFinished(async () => {
    server.kill('SIGQUIT');
    await exited;
  });
  let log = '';
  await new Promise((resolve, reject) => {
    server.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('ready to accept connections')) resolve();
    });
    exited.then(() => reject(new Error(log)));
  });
  return port;
}

async function boxWith(options) {
  const setting = await testGateway({ rules: '', ...options });
  return {
    ...setting,
    ...(await testBox({ policy: setting.policy, egress: setting.gateway.egress })),
    log: setting.log,
  };
}

const forwardTo = (target) => `[forward.service]\nport = 5432\nto = "${target}"`;

describe.skipIf(lacks('bwrap'))('in the box', () => {
  test.skipIf(lacks('psql', ...(INITDB ? [] : ['initdb'])))(
    'psql reaches PostgreSQL through a forwarded port, each connection is decided, and no other port is open',
    async () => {
      const port = await startPostgres();
      const { sh, decisions, policy } = await boxWith({ toml: forwardTo(`host.box.internal:${port}`) });
      const psql = (sql, at = 5432) => sh(`psql -h 127.0.0.1 -p ${at} -U app -d postgres -qAt -c '${sql}'`);

      await psql('create table numbers as select generate_series(1, 100000) as n');
      policy.markUntrusted();
      const { stdout } = await psql('select n from numbers order by n');

      expect(stdout.trim().split('\n')).toHaveLength(100_000);
      expect(decisions().filter((line) => line.includes('net:connect'))).toEqual(
        Array(4).fill(`permit net:connect host.box.internal:${port} declared_services`),
      );
      expect((await psql('select 1', port)).stderr).toContain('Connection refused');
    },
  );

  test('a forbid closes a forwarded port, and the command is told why', async () => {
    const web = await webServer(undefined, { secure: false });
    const rules = '@id("no_services") forbid (principal, action == Box::Action::"net:connect", resource);';
    const { sh } = await boxWith({ toml: forwardTo(web.authority), rules });

    const { refusals } = await sh('curl -s 127.0.0.1:5432');

    expect(refusals).toEqual([`policy denied this operation on '${web.authority}' [policy: no_services].`]);
    expect(web.connections).toBe(0);
  });

  test('a forwarded service that is down is named in the log', async () => {
    const port = await freePort();
    const { sh, log } = await boxWith({ toml: forwardTo(`db.test:${port}`) });

    await sh('curl -s 127.0.0.1:5432');

    expect(log.lines).toEqual([`[forward.service] could not reach db.test:${port}: ECONNREFUSED.`]);
  });

  test("a registry on the machine's loopback answers at its own URL, and its requests are still decided", async () => {
    const web = await webServer(undefined, { host: 'localhost' });
    const { sh } = await boxWith({ registries: registriesAt([web.url]) });

    expect((await sh(`curl -s ${web.url}`)).stdout).toBe('hello');
    expect((await sh(`curl -s -X PUT ${web.url}`)).stdout).toContain('[default-deny]');
  });

  test.skipIf(lacks('mvn'))('Maven downloads through the gateway, and trusts it', async () => {
    const coordinates = '<groupId>acme</groupId><artifactId>parent</artifactId><version>1</version>';
    const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}<packaging>pom</packaging></project>`;
    const web = await webServer(({ url }, response) =>
      url.endsWith('.pom') ? response.end(pom(coordinates)) : response.writeHead(404).end(),
    );
    const { sh } = await boxWith({ registries: registriesAt([web.url]) });
    const repository = `<repositories><repository><id>central</id><url>${web.url}</url></repository></repositories>`;
    const project = pom(`<parent>${coordinates}<relativePath/></parent><artifactId>app</artifactId>${repository}`);

    const result = await sh(`echo '${project}' > pom.xml; mvn -B -Dmaven.repo.local=/tmp/m2 validate`);

    expect(result).toMatchObject({ stdout: expect.stringContaining('BUILD SUCCESS'), refusals: [] });
    expect(web.requests[0].url).toBe('/acme/parent/1/parent-1.pom');
  });

  test('git clones over HTTPS with a secret that it never holds', async () => {
    const source = scratch({ 'a.txt': 'cloned\n' });
    execFileSync('sh', ['-c', 'git init -q && git add . && git -c user.name=a -c user.email=a@a.test commit -qm a'], {
      cwd: source,
    });
    const web = await webServer(
      (request, response) => {
        if (request.headers.authorization !== `Basic ${btoa('robot:git-password')}`)
          return response.writeHead(401).end();
        const advertise = request.method === 'GET';
        const git = spawn('git', [
          'upload-pack',
          '--stateless-rpc',
          ...(advertise ? ['--advertise-refs'] : []),
          source,
        ]);
        response.setHeader('content-type', `application/x-git-upload-pack-${advertise ? 'advertisement' : 'result'}`);
        if (advertise) response.write('001e# service=git-upload-pack\n0000');
        request.pipe(git.stdin);
        git.stdout.pipe(response);
      },
      { streaming: true },
    );
    const toml = `[egress.git]\ndestinations = ["${web.authority}"]
      secret = { ref = "env://GIT_LOGIN", placement = "basic_auth", inject = "always" }`;
    const { sh } = await boxWith({ toml, host: { GIT_LOGIN: 'robot:git-password' }, rules: undefined });

    const result = await sh(`git clone -q ${web.url}/repo copy && cat copy/a.txt; env | grep -c git-password`);

    expect(result).toMatchObject({ stdout: 'cloned\n0\n', refusals: [] });
    expect(web.connections).toBe(1);
  });
});
