import { execFileSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';

export const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: devNull, LC_ALL: 'C' };

const CONFIG = `
[core]
  hooksPath = ${join(import.meta.dirname, '../hooks')}
  quotePath = false
[gc]
  auto = 0
[http]
  receivepack = true
[receive]
  hideRefs = refs/pull
  fsckObjects = true
  autogc = false
[uploadpack]
  allowFilter = true
  allowAnySHA1InWant = true
`;

function data(content) {
  return [`data ${Buffer.byteLength(content)}\n`, content, '\n'];
}

function fileCommand([path, file]) {
  const quoted = `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  if (file === null) return [`D ${quoted}\n`];
  const { mode = '100644', content = file } = file;
  return mode === '160000' ? [`M ${mode} ${content} ${quoted}\n`] : [`M ${mode} inline ${quoted}\n`, ...data(content)];
}

/** A real bare repository, set up to serve as GitHub's do. */
export class BareRepository {
  constructor(dir, defaultBranch) {
    this.dir = dir;
    execFileSync('git', ['init', '-q', '--bare', '--template=', '-b', defaultBranch, dir], { env: GIT_ENV });
    appendFileSync(join(dir, 'config'), CONFIG);
  }

  bytes(args, input = undefined) {
    return execFileSync('git', args, { cwd: this.dir, env: GIT_ENV, input, maxBuffer: 2 ** 30, stdio: 'pipe' });
  }

  git(...args) {
    return this.bytes(args).toString().replace(/\n$/, '');
  }

  /** Every ref, with the commit that it leads to. */
  refs() {
    const lines = this.git(
      'for-each-ref',
      '--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)',
    );
    return new Map(lines ? lines.split('\n').map((line) => line.split(' ')) : []);
  }

  /** The `{ id, type, content }` that a revision such as `main:README.md` names, or null. */
  object(revision) {
    const output = this.bytes(['cat-file', '--batch'], `${revision}\n`);
    const end = output.indexOf('\n');
    const [, id, type] = /^([0-9a-f]{40}) (\w+) \d+$/.exec(output.subarray(0, end).toString()) ?? [];
    return id ? { id, type, content: output.subarray(end + 1, -1) } : null;
  }

  tree(id) {
    const lines = this.git('ls-tree', '-z', '-l', id).split('\0');
    return lines.filter(Boolean).map((line) => {
      const [, mode, type, sha, size, path] = /^(\d+) (\w+) (\w+) +(\S+)\t(.*)$/s.exec(line);
      return { mode, type, sha, size: Number(size) || 0, path };
    });
  }

  /** The commits that `git log` lists for these arguments, newest first. */
  log(...args) {
    const entries = this.git('log', '-z', '--format=%H%n%T%n%P%n%an%n%ae%n%ct%n%B', ...args).split('\0');
    return entries.filter(Boolean).map((entry) => {
      const [sha, tree, parents, name, email, seconds, ...message] = entry.split('\n');
      const date = new Date(seconds * 1000).toISOString().replace('.000', '');
      return {
        sha,
        tree,
        parents: parents.split(' ').filter(Boolean),
        name,
        email,
        date,
        message: message.join('\n').trimEnd(),
      };
    });
  }

  writeCommit({ ref, parents, files, message, user, date }) {
    const parts = [
      `commit ${ref}\ncommitter ${user} <${user}@example.com> ${Date.parse(date) / 1000} +0000\n`,
      ...data(message),
      ...parents.map((parent, index) => `${index === 0 ? 'from' : 'merge'} ${parent}\n`),
      ...Object.entries(files).flatMap(fileCommand),
    ];
    this.bytes(['fast-import', '--quiet', '--force'], Buffer.concat(parts.map((part) => Buffer.from(part))));
  }
}
