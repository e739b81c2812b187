import { createHash } from 'node:crypto';
import { json } from './http.ts';
import { may } from './state/accounts.ts';

const PATH = /^\/([^/]+\/[^/]+?)\.git\/info\/lfs\/objects\/(batch|[0-9a-f]{64})$/;
const stores = new WeakMap();

/** Stores a Git LFS object in a repository, and gives the pointer to commit in its place. */
export function lfsPointer(repo, content) {
  const oid = createHash('sha256').update(content).digest('hex');
  stores.set(repo, { ...stores.get(repo), [oid]: content });
  return `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${Buffer.byteLength(content)}\n`;
}

/** Downloads through Git LFS's batch API and its basic transfer. */
export function lfsService(call) {
  const [, name, object] = PATH.exec(call.url.pathname) ?? [];
  if (!name) return null;
  return { service: 'git', route: `${call.request.method} lfs`, serve: () => serve(call, name, object) };
}

function serve({ github, headers, bytes }, name, object) {
  const repo = github.repositories.get(name.toLowerCase());
  const reply = (status, value) => json(status, value, { 'content-type': 'application/vnd.git-lfs+json' });
  if (!may(github.accounts.find(headers.authorization), repo, 'contents:read'))
    return reply(401, { message: 'Credentials needed' });
  const store = stores.get(repo) ?? {};
  if (object !== 'batch')
    return { status: 200, headers: { 'content-type': 'application/octet-stream' }, body: store[object] };

  const objects = JSON.parse(bytes).objects.map(({ oid, size }) =>
    oid in store
      ? { oid, size, actions: { download: { href: `http://${headers.host}/${name}.git/info/lfs/objects/${oid}` } } }
      : { oid, size, error: { code: 404, message: 'Object does not exist' } },
  );
  return reply(200, { transfer: 'basic', objects });
}
