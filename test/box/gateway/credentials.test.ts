import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { matches, parsePattern } from '../../../src/box/gateway/routes.ts';
import { scrubStream } from '../../../src/box/gateway/scrub.ts';
import { permitHost, testGateway } from '../../support/gateway.ts';
import { webServer } from '../../support/web.ts';

const SECRET = 'real/key+0123456789';

function bound(destination, keys = '', { secret = SECRET, ...options } = {}) {
  const toml = `[egress.api]\ndestinations = ["${destination}"]\nsecret.ref = "env://API_KEY"\n${keys}`;
  return testGateway({ toml, host: { API_KEY: secret }, ...options });
}

test('the box holds a stand-in, and the server gets the secret in its place', async () => {
  const web = await webServer();
  const { curl, env, secrets } = await bound(web.authority);

  await curl('-H', `Authorization: Bearer ${env.API_KEY}`, web.url);

  expect(env.API_KEY).toMatch(/^strands_box_[0-9a-f]{64}$/);
  expect(JSON.stringify(env)).not.toContain(SECRET);
  expect(web.requests[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  expect(secrets.redact(SECRET)).toBe('[REDACTED]');
});

test('a secret can go in a header of its own, in basic authentication or in the query', async () => {
  const web = await webServer();
  const header = await bound(web.authority, 'secret.header = "X-Api-Key"');
  const login = await bound(web.authority, 'secret.placement = "basic_auth"', { secret: 'robot:long-password' });
  const query = await bound(web.authority, 'secret.placement = "query_param"\nsecret.param = "key"');

  await header.curl('-H', `x-api-key: ${header.env.API_KEY}`, web.url);
  await login.curl('-u', `anybody:${login.env.API_KEY}`, web.url);
  await query.curl(`${web.url}/?a=b%20c&key=${query.env.API_KEY}`);

  expect(web.requests[0].headers['x-api-key']).toBe(SECRET);
  expect(web.requests[1].headers.authorization).toBe(`Basic ${btoa('robot:long-password')}`);
  expect(web.requests[2].url).toBe(`/?a=b%20c&key=${encodeURIComponent(SECRET)}`);
});

test('a request without the stand-in is refused, unless the route always injects', async () => {
  const web = await webServer();
  const [phantom, always] = [await bound(web.authority), await bound(web.authority, 'secret.inject = "always"')];

  expect(await phantom.curl('-H', 'Authorization: Bearer mine', web.url)).toContain('blocked by egress control');
  expect(await always.curl(web.url)).toBe('hello');
  expect(web.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${SECRET}`]);
});

test('a secret never goes to another host, port or path, even with its stand-in', async () => {
  const [web, otherPort] = [await webServer(), await webServer()];
  const rules = permitHost('api.test') + permitHost('other.test', 'other');
  const otherHost = await webServer(undefined, { host: 'other.test' });
  const { curl, env } = await bound(`${web.authority}/v1`, '', { rules });

  const paths = ['/v10', '/v1/../v2', '/v1/..%2fv2', '/v1/..;/v2'].map((path) => web.url + path);
  await curl(
    '--path-as-is',
    '-H',
    `Authorization: ${env.API_KEY}`,
    ...paths,
    `${otherPort.url}/v1`,
    `${otherHost.url}/v1`,
  );

  const sent = [web, otherPort, otherHost].flatMap(({ requests }) =>
    requests.map(({ headers }) => headers.authorization),
  );
  expect(sent).toEqual(Array(6).fill(env.API_KEY));
});

test('a secret never goes out in the clear', async () => {
  const web = await webServer(undefined, { secure: false });
  const { curl } = await bound(web.authority, 'secret.inject = "always"');

  expect(await curl(web.url)).toContain('credential not permitted on a plaintext request');
  expect(web.connections).toBe(0);
});

test('a route grants no reach', async () => {
  const web = await webServer();
  const { curl, refusals } = await bound(web.authority, 'secret.inject = "always"', { rules: '' });

  await curl(web.url);

  expect(refusals[0]).toContain('[default-deny]');
});

test('copies of the secret are scrubbed from the status line, the headers and the body', async () => {
  const web = await webServer(({ headers }, response) => {
    response.statusMessage = headers.authorization;
    response.setHeader('x-echo', headers.authorization).end(`${SECRET} é ${encodeURIComponent(SECRET)}`);
  });
  const { curl } = await bound(web.authority, 'secret.inject = "always"');

  const output = await curl('-i', '--compressed', web.url);

  expect(output).toMatch(/200 Bearer \[REDACTED\].*x-echo: Bearer \[REDACTED\].*\n\[REDACTED\] é \[REDACTED\]$/s);
  expect(web.requests[0].headers['accept-encoding']).toBe('identity');
});

test('a compressed reply to a request with a secret is blocked', async () => {
  const web = await webServer((_request, response) =>
    response.setHeader('content-encoding', 'gzip').end(gzipSync(SECRET)),
  );
  const { curl } = await bound(web.authority, 'secret.inject = "always"');

  expect(await curl('--compressed', web.url)).toMatch(/^response blocked by egress control/);
});

test('scrubbing gives the same bytes however the reply is split', async () => {
  const secret = 'abab-abac';
  const piece = fc.constantFrom(secret, 'abab', 'ab', 'abab-aba', 'x', 'é');
  await fc.assert(
    fc.asyncProperty(fc.array(piece), fc.integer({ min: 1, max: 12 }), async (pieces, size) => {
      const bytes = Buffer.from(pieces.join(''));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const scrubbed = await text(Readable.from(chunks).pipe(scrubStream([secret])));
      expect(scrubbed).toBe(pieces.join('').replaceAll(secret, '[REDACTED]'));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('scrubbing holds back no event of a stream', async () => {
  const stream = scrubStream([SECRET]);

  stream.write('data: one\n\n');

  expect(String(await once(stream, 'data'))).toBe('data: one\n\n');
});

test.each([
  ['api.test', 'api.test', 443, '/', true],
  ['api.test', 'api.test', 8443, '/', false],
  ['API.test:8443', 'api.test', 8443, '/x', true],
  ['*.api.test', 'a.b.api.test', 443, '/', true],
  ['*.api.test', 'api.test', 443, '/', false],
  ['*.api.test', 'evilapi.test', 443, '/', false],
  ['api.test/v1/', 'api.test', 443, '/v1', true],
  ['api.test/*/info/refs', 'api.test', 443, '/a/b/info/refs', true],
  ['api.test/*/info/refs', 'api.test', 443, '/a/xinfo/refs', false],
])('the destination %s against %s:%i%s matches: %s', (pattern, host, port, path, expected) => {
  expect(matches(parsePattern(pattern), { host, port }, path)).toBe(expected);
});
