import { expect, test } from 'vitest';
import { connectInput, fileInput, urlPathInput } from '../../src/policy/inputs.ts';

test.each([
  ['/home/ada', '/home/ada', { path: '~' }],
  ['/home/adam/x', '/home/ada', { path: '/home/adam/x' }],
  ['/home/ada/w', '/home/ada/', { path: '~/w', repo_path: '.' }],
  ['/home/ada/w/src/a b.ts', '/home/ada', { path: '~/w/src/a b.ts', repo_path: 'src/a b.ts' }],
  ['/home/ada/w2/a', '/home/ada', { path: '~/w2/a' }],
  ['/home/ada/w/a', '/', { path: '/home/ada/w/a', repo_path: 'a' }],
  ['/etc/a', undefined, { path: '/etc/a' }],
])('%s, with the home %s, is spelt %j', (path, home, spelling) => {
  expect(fileInput(path, 'rename', { home, workspace: '/home/ada/w' })).toEqual({
    ...spelling,
    operation: 'rename',
    preexisting_untracked: false,
  });
});

test.each([
  [undefined, {}],
  ['192.0.2.1', { ip: '192.0.2.1', ip4: '192.0.2.1' }],
  ['2001:DB8:0:0:0:0:0:1', { ip: '2001:db8::1', ip6: '2001:db8::1' }],
  ['::1', { ip: '::1', ip6: '::1' }],
  ['::', { ip: '::', ip6: '::' }],
  ['::ffff:192.0.2.1', { ip: '192.0.2.1', ip4: '192.0.2.1', ip6: '::ffff:c000:201' }],
  ['2002:c000:201::', { ip: '192.0.2.1', ip4: '192.0.2.1', ip6: '2002:c000:201::' }],
  ['64:ff9b::c000:201', { ip: '64:ff9b::c000:201', ip4: '192.0.2.1', ip6: '64:ff9b::c000:201' }],
])('the address %s is spelt %j', (address, fields) => {
  expect(connectInput('Docs.Example.', 443, address)).toEqual({ host: 'docs.example', port: 443, ...fields });
});

test.each([
  ['/a/b?token=1#c', '/a/b'],
  ['/a/../b/./c', '/b/c'],
  ['/public/%2e%2E/%61dmin', '/admin'],
  ['/@scope%2fname', '/@scope%2Fname'],
  ['//a//b', '//a//b'],
  ['/%252e%252e/a', '/%252e%252e/a'],
  ['', '/'],
])('the URL path %s is spelt %s', (target, path) => {
  expect(urlPathInput(target)).toBe(path);
});
