import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Downloads } from '../../../src/box/gateway/downloads.ts';
import { registriesAt, testGateway } from '../../support/gateway.ts';
import { webServer } from '../../support/web.ts';

/** A registry that answers with `page(url of the file)`, and a second host that no setting or rule names. */
async function mirror(page, { rules = '' } = {}) {
  const files = await webServer((_request, response) => response.end('the file'), { host: 'files.test' });
  const file = `${files.url}/pkg-1.tgz?a=1&b=2`;
  const registry = await webServer((_request, response) => {
    const { status = 200, headers, body = '' } = page(file);
    response.writeHead(status, headers).end(body);
  });
  const registries = registriesAt([registry.url], {
    indexes: [
      { url: `${registry.url}/simple`, kind: 'python' },
      { url: `${registry.url}/npm`, kind: 'npm' },
    ],
  });
  return { files, file, registry, ...(await testGateway({ rules, registries })) };
}

const json = (value, type = 'application/json') => ({
  headers: { 'content-type': type, 'content-encoding': 'gzip' },
  body: gzipSync(JSON.stringify(value)),
});
const html = (file) => ({
  headers: { 'content-type': 'text/html' },
  body: `<a href="${file.replace('&', '&amp;')}#sha256=00">pkg</a>`,
});
const redirect = (location) => ({ status: 302, headers: { location } });

const npmPage = (tarball) => json({ versions: { '1.0.0': { dist: { tarball } } } });

test.each([
  ['a redirect', redirect, '/any'],
  ['an npm package document', npmPage, '/npm/pkg'],
  [
    'a Python index in JSON',
    (url) => json({ files: [{ url }] }, 'application/vnd.pypi.simple.v1+json'),
    '/simple/pkg/',
  ],
  ['a Python index in HTML', html, '/simple/pkg/'],
])('a file on a second host is open once %s links to it, also after untrusted input', async (_what, page, path) => {
  const { curl, file, registry, policy, refusals } = await mirror(page);
  policy.markUntrusted();
  expect(await curl(file)).toContain('403');

  await curl(registry.url + path);

  expect(await curl(file)).toBe('the file');
  expect(refusals).toHaveLength(1);
});

test("nothing else on a download's host is open, and it is sent nothing that the box wrote", async () => {
  const { curl, file, files, registry, refusals } = await mirror(redirect);

  await curl('-L', '-H', 'X-Data: private', '-A', 'private', registry.url);
  await curl(`${files.url}/other`, `${file}&data=private`);
  await curl('-X', 'GET', '-d', 'private', file);

  expect(files.requests).toHaveLength(1);
  expect(JSON.stringify(files.requests)).not.toContain('private');
  expect(refusals).toHaveLength(3);
});

test.each([
  ['a field that a publisher writes', (url) => json({ homepage: url, files: [{ url }] }), '/npm/pkg'],
  ['a JSON file that a publisher uploaded', npmPage, '/maven/pkg.json'],
  ['a page outside the index', html, '/project/pkg/'],
])('a link in %s opens nothing', async (_where, page, path) => {
  const { curl, file, files, registry } = await mirror(page);

  await curl(registry.url + path, file);

  expect(files.connections).toBe(0);
});

test('a forbid holds against a linked download', async () => {
  const rules = `@id("no_files") forbid (principal, action == Box::Action::"net:connect", resource)
    when { context.input.host == "files.test" };`;
  const { curl, registry, refusals } = await mirror(redirect, { rules });

  await curl('-L', registry.url);

  expect(refusals[0]).toContain('[policy: no_files]');
});

test('a public registry cannot open a private address', () => {
  const downloads = new Downloads();

  downloads.addLink('http://inside.test/x', { url: new URL('https://public.test/'), isPrivate: false });

  expect(downloads.server({ host: 'inside.test', port: 80 }).mayBePrivate).toBe(false);
});
