import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { scratch } from './machine.ts';
import { webServer } from './web.ts';

function tarball(name, files) {
  const dir = scratch({ 'package.json': JSON.stringify({ name, version: '1.0.0' }), ...files });
  return execFileSync('tar', ['-cz', '-C', dir, '--transform=s,^\\.,package,', '.']);
}

function wheel(name, files) {
  const dir = scratch({
    ...files,
    [`${name}-1.0.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
    [`${name}-1.0.dist-info/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${name}-1.0.dist-info/RECORD`]: '',
  });
  return execFileSync('sh', ['-c', 'python3 -m zipfile -c .whl * && cat .whl'], { cwd: dir });
}

function serve(pages, address) {
  const answer = ({ url }, response) => {
    const [type, body] = pages[url] ?? [];
    response.writeHead(body ? 200 : 404, { 'content-type': type ?? 'text/plain' }).end(body);
  };
  return webServer(answer, { host: address, address, secure: false });
}

/** An npm registry and a Python index on loopback, whose downloads are on a second host. Packages are name to files. */
export async function packageRegistry({ npm = {}, python = {} }) {
  const [pages, files] = [{}, {}];
  const [index, downloads] = [await serve(pages, '127.0.0.1'), await serve(files, '127.0.0.2')];
  const offer = (path, bytes) => {
    files[path] = ['application/octet-stream', bytes];
    return downloads.url + path;
  };
  for (const [name, content] of Object.entries(npm)) {
    const bytes = tarball(name, content);
    const integrity = `sha512-${createHash('sha512').update(bytes).digest('base64')}`;
    const version = { name, version: '1.0.0', dist: { integrity, tarball: offer(`/${name}-1.0.0.tgz`, bytes) } };
    const packument = { name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } };
    pages[`/${name}`] = ['application/json', JSON.stringify(packument)];
  }
  for (const [name, content] of Object.entries(python)) {
    const file = `${name}-1.0-py3-none-any.whl`;
    pages[`/simple/${name}/`] = [
      'text/html',
      `<!DOCTYPE html><a href="${offer(`/${file}`, wheel(name, content))}">${file}</a>`,
    ];
  }
  return { npmUrl: `${index.url}/`, pythonUrl: `${index.url}/simple`, downloads };
}
