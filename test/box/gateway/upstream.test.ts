import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { permitHost, testGateway } from '../../support/gateway.ts';
import { PERMIT_ALL } from '../../support/policy.ts';
import { listenOnLoopback, webServer } from '../../support/web.ts';

const LOGIN = 'runner:proxy-password';

/** A company's proxy, for which every name is on loopback. */
async function companyProxy() {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    response.end('from the proxy');
  });
  server.on('connect', (request, socket) => {
    if (request.headers['proxy-authorization'] !== `Basic ${btoa(LOGIN)}`) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    seen.push(`CONNECT ${request.url}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(Number(request.url.split(':')[1]), '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  const port = await listenOnLoopback(server);
  return { seen, port, url: `http://${LOGIN}@127.0.0.1:${port}` };
}

test("requests leave through the runner's proxy, also where only it can resolve names", async () => {
  const [web, proxy] = [await webServer(), await companyProxy()];
  const host = { HTTPS_PROXY: proxy.url, http_proxy: proxy.url };
  const { curl, env, secrets } = await testGateway({ host, lookup: () => Promise.reject(new Error('no DNS here')) });

  expect(await curl(web.url, web.url, 'http://api.test/plain')).toBe('hellohellofrom the proxy');
  expect(proxy.seen).toEqual([`CONNECT ${web.authority}`, 'GET http://api.test/plain']);
  expect(JSON.stringify(env)).not.toContain('proxy-password');
  expect(secrets.foundIn('proxy-password')).toBe(true);
});

test("behind the runner's proxy a certificate is still checked, and a private address still refused", async () => {
  const [misnamed, proxy] = [await webServer(undefined, { certifiedFor: 'other.test' }), await companyProxy()];
  const { curl, refusals } = await testGateway({
    host: { HTTPS_PROXY: proxy.url },
    rules: PERMIT_ALL + permitHost('api.test'),
  });

  expect(await curl(misnamed.url)).toContain('ERR_TLS_CERT_ALTNAME_INVALID');
  await curl(`https://other.test:${misnamed.port}`);

  expect(refusals).toEqual([expect.stringContaining('is private')]);
});

test("a path that starts with two slashes does not send the runner's proxy to another host", async () => {
  const proxy = await companyProxy();
  const { curl } = await testGateway({ host: { HTTP_PROXY: proxy.url } });

  await curl('--path-as-is', 'http://api.test:8080//other.test/x');

  expect(proxy.seen).toEqual(['GET http://api.test:8080//other.test/x']);
});

test.each(['*', 'api.test', 'x.example, .test', '*.test'])('NO_PROXY=%s is reached directly', async (NO_PROXY) => {
  const [web, proxy] = [await webServer(), await companyProxy()];
  const { curl } = await testGateway({ host: { HTTPS_PROXY: proxy.url, NO_PROXY } });

  expect(await curl(web.url)).toBe('hello');
  expect(proxy.seen).toEqual([]);
});

test("a failure at the runner's proxy does not show the box its password", async () => {
  const [web, proxy] = [await webServer(), await companyProxy()];
  const { curl } = await testGateway({ host: { HTTPS_PROXY: `http://runner:wrong-password@127.0.0.1:${proxy.port}` } });

  expect(await curl(web.url)).toBe('The gateway could not reach the server: ERR_PROXY_TUNNEL.\n');
});

test('a proxy setting that is no HTTP proxy stops the run by name', async () => {
  await expect(testGateway({ host: { HTTPS_PROXY: 'socks5://127.0.0.1:1' } })).rejects.toThrow(
    'HTTPS_PROXY is not the URL of an HTTP proxy',
  );
});
