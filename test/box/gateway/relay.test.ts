import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { permitHost, testGateway } from '../../support/gateway.ts';
import { lacks, scratch } from '../../support/machine.ts';
import { webServer } from '../../support/web.ts';

const forbidRequest = (condition) =>
  `${permitHost('api.test')} @id("no") @description("Not that.")
   forbid (principal, action == Box::Action::"http:request", resource) when { ${condition} };`;

const viaProxy = (socketPath, url, options = {}) =>
  request({ socketPath, path: url, ...options }).on('error', () => {});

test('a request inside TLS is decided on its method and path', async () => {
  const web = await webServer();
  const rules = forbidRequest('context.input.method == "DELETE" && context.input.intercepted');
  const { curl } = await testGateway({ rules });

  expect(await curl('-X', 'DELETE', `${web.url}/x`)).toBe(
    `http:request gate: policy denied this operation on '${web.authority}/x' [policy: no]: Not that.\n`,
  );
  expect(web.connections).toBe(0);
});

test.each(['/admin', '/a/../admin', '/%61dmin', '/a/%2e%2e/admin', '/a\\..\\admin'])(
  'the path %s is decided as /admin',
  async (path) => {
    const web = await webServer();
    const { curl } = await testGateway({ rules: forbidRequest('context.input.path == "/admin"') });

    expect(await curl('--path-as-is', web.url + path)).toContain('[policy: no]');
  },
);

test('the server gets the path that was decided, its query, and no header that could change either', async () => {
  const web = await webServer();
  const { curl } = await testGateway();

  const headers = ['X-HTTP-Method-Override: DELETE', 'Proxy-Authorization: x', 'X-Mine: 1'].flatMap((h) => ['-H', h]);
  await curl('--path-as-is', ...headers, `${web.url}/a/../@scope%2fname?q=a%20b&r=/../`);

  expect(web.requests[0].url).toBe('/@scope%2Fname?q=a%20b&r=/../');
  expect(Object.keys(web.requests[0].headers).sort()).toEqual(['accept', 'connection', 'host', 'user-agent', 'x-mine']);
});

test('a request that names another host inside a tunnel is refused', async () => {
  const web = await webServer();
  const { curl, decisions } = await testGateway();

  expect(await curl('-H', 'Host: other.test', web.url)).toContain('request authority rejected');
  expect(decisions().at(-1)).toContain('enforcement:authority');
  expect(web.requests).toEqual([]);
});

test('a tunnel carries nothing but HTTP', async () => {
  const web = await webServer();
  const { socket } = await testGateway();

  const client = connect(socket);
  client.write(`CONNECT ${web.authority} HTTP/1.1\r\n\r\nSSH-2.0-client\r\n`);

  expect(await text(client)).toMatch(/200 Connection Established.*400 Bad Request/s);
  expect(web.connections).toBe(0);
});

test('a WebSocket is refused by name, and an offer of HTTP/2 is declined', async () => {
  const web = await webServer();
  const { curl } = await testGateway();

  const output = await curl('-H', 'Connection: Upgrade', '-H', 'Upgrade: websocket', web.url);

  expect(output).toContain('it carries no WebSockets');
  expect(web.connections).toBe(0);
  expect(await curl('-H', 'Connection: Upgrade', '-H', 'Upgrade: h2c', '-d', 'body', web.url)).toBe('hello');
  expect(web.requests[0].body).toBe('body');
});

test.each([
  'GET / HTTP/1.1',
  'GET ftp://api.test/ HTTP/1.1',
  'CONNECT a@api.test:1 HTTP/1.1',
  'CONNECT api.test:99999 HTTP/1.1',
])('the malformed request "%s" gets a 400', async (line) => {
  const { socket, lookups } = await testGateway();

  const client = connect(socket);
  client.write(`${line}\r\nHost: api.test\r\nConnection: close\r\n\r\n`);

  expect(await text(client)).toMatch(/^HTTP\/1.1 400/);
  expect(lookups).toEqual([]);
});

test("a server's certificate must be for its name, and from an authority that the runner trusts", async () => {
  const [misnamed, web] = [await webServer(undefined, { certifiedFor: 'other.test' }), await webServer()];
  const [trusting, untrusting] = [await testGateway(), await testGateway({ host: { NODE_EXTRA_CA_CERTS: undefined } })];

  expect(await trusting.curl(misnamed.url)).toContain('ERR_TLS_CERT_ALTNAME_INVALID');
  expect(await untrusting.curl(web.url)).toContain('UNABLE_TO_VERIFY_LEAF_SIGNATURE');
  expect([...misnamed.requests, ...web.requests]).toEqual([]);
});

test('the authority is made on first use, anew for each run, and its key is in no file', async () => {
  const [first, second] = [await testGateway(), await testGateway()];
  const certificate = ({ env }) => readFileSync(env.SSL_CERT_FILE, 'utf8');
  expect(certificate(first)).toBe('');

  await Promise.all([first.gateway.egress.prepare(), second.gateway.egress.prepare()]);

  expect(certificate(first)).toMatch(/^-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n$/);
  expect(certificate(first)).not.toBe(certificate(second));
  expect(readdirSync(dirname(first.socket)).sort()).toEqual(['31128.sock', 'ca.jks', 'ca.pem', 'npmrc']);
});

test.skipIf(lacks('python3'))('Python under strict verification and Node both trust the gateway', async () => {
  const [web, plain] = [await webServer(), await webServer(undefined, { secure: false })];
  const { run } = await testGateway();
  const python = `import ssl, urllib.request as u
c = ssl.create_default_context(); c.verify_flags |= ssl.VERIFY_X509_STRICT
print(u.urlopen("${web.url}", context=c).read().decode())`;
  const node = `for (const url of ["${web.url}", "${plain.url}"]) console.log(await (await fetch(url)).text())`;

  expect((await run('python3', ['-c', python])).stdout).toBe('hello\n');
  expect((await run(process.execPath, ['-e', node])).stdout).toBe('hello\nhello\n');
});

test('connections are kept alive on both sides, and each request is still decided', async () => {
  const web = await webServer();
  const { curl, decisions } = await testGateway();

  await curl(`${web.url}/[1-20]`);
  await curl(web.url);

  const count = (action) => decisions().filter((line) => line.includes(action)).length;
  expect([web.connections, count('net:connect'), count('http:request')]).toEqual([1, 4, 21]);
});

test('a kept connection that the server drops is replaced unnoticed', async () => {
  const web = await webServer((_request, response) =>
    web.requests.length === 2 ? response.destroy() : response.end('ok '),
  );
  const { curl } = await testGateway();

  expect(await curl(web.url, web.url)).toBe('ok ok ');
});

test('bodies stream both ways before either has ended', async () => {
  const web = await webServer((from, to) => from.pipe(to), { secure: false, streaming: true });
  const { socket } = await testGateway();

  const upload = viaProxy(socket, web.url, { method: 'POST' });
  upload.write('ping');
  const [reply] = await once(upload, 'response');

  expect(String(await once(reply, 'data'))).toBe('ping');
});

test('a large body arrives whole in each direction', async () => {
  const web = await webServer((from, to) => from.pipe(to), { streaming: true });
  const { curl } = await testGateway();
  const sent = randomBytes(8 * 2 ** 20);
  const folder = scratch({ sent });

  await curl('--data-binary', `@${folder}/sent`, '-o', join(folder, 'back'), web.url);

  const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
  expect(digest(readFileSync(join(folder, 'back')))).toBe(digest(sent));
});

test('a reply that breaks off is not passed on as whole', async () => {
  const web = await webServer((_request, response) => response.write('half', () => response.destroy()));
  const { run } = await testGateway();

  expect((await run('curl', ['-s', web.url])).status).not.toBe(0);
});

test('a client that leaves ends its request at the server', async () => {
  const web = await webServer((_request, response) => response.write('start'), { secure: false });
  const { socket } = await testGateway();
  const arrived = once(web.server, 'request');

  const download = viaProxy(socket, web.url).end();
  await once(download, 'response');
  download.destroy();

  const [, response] = await arrived;
  await expect.poll(() => response.destroyed, { timeout: 30_000 }).toBe(true);
});

test.each([[[]], [['-H', 'Transfer-Encoding: chunked']]])(
  'a limit on body_bytes holds for an upload with %j',
  async (flags) => {
    const web = await webServer();
    const { curl } = await testGateway({ rules: forbidRequest('context.input.body_bytes > 10') });

    expect(await curl(...flags, '-d', 'x'.repeat(10), web.url)).toBe('hello');
    expect(await curl(...flags, '-d', 'y'.repeat(11), web.url)).toContain('[policy: no]');
    expect(web.requests.map(({ body }) => body).join('')).toBe('x'.repeat(10));
  },
);

test('reading untrusted text cuts an upload under way, and closes a kept connection to new requests', async () => {
  const web = await webServer((from, to) => from.pipe(to), { secure: false, streaming: true });
  const { socket, policy } = await testGateway();
  const upload = viaProxy(socket, web.url, { method: 'POST', headers: { 'content-length': 'beforeafter'.length } });
  upload.write('before');
  const [reply] = await once(upload, 'response');
  const kept = connect(socket);
  kept.write(`GET ${web.url}/ HTTP/1.1\r\nHost: api.test\r\n\r\n`);
  await once(kept, 'data');

  policy.markUntrusted();
  upload.end('after');
  kept.write(`GET ${web.url}/late HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n\r\n`);

  const [cut, refused] = await Promise.allSettled([text(reply), text(kept)]);
  expect(cut.status).toBe('rejected');
  expect(refused.value).toContain('[policy: untrusted_network]');
  expect(web.requests.map(({ url }) => url)).toEqual(['/', '/']);
});

test('closing the gateway ends open connections and removes its sockets', async () => {
  const web = await webServer((_request, response) => response.write('start'), { secure: false });
  const { gateway, socket } = await testGateway();
  const [reply] = await once(viaProxy(socket, web.url).end(), 'response');

  const reading = text(reply).catch((error) => error.message);
  await gateway.close();

  expect(await reading).toBe('aborted');
  expect(existsSync(socket)).toBe(false);
});
