import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import { BUNDLE_REF } from '../../src/formats/proposal.ts';

/** Git's formats, written by hand, so that a test can make the bundle that git would not. */

const TYPES = { commit: 1, tree: 2, blob: 3, delta: 7 };

export function varint(value) {
  const bytes = [];
  for (let rest = value; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 128);
  return Buffer.from([...bytes, Math.floor(value / 128 ** bytes.length)]);
}

export function entry(type, packed, size, base = '') {
  const first = (TYPES[type] << 4) | (size % 16) | (size >= 16 ? 128 : 0);
  const rest = size >= 16 ? varint(Math.floor(size / 16)) : Buffer.alloc(0);
  return Buffer.concat([Buffer.from([first]), rest, Buffer.from(base, 'hex'), packed]);
}

export class Forgery {
  entries = [];

  add(type, content) {
    const bytes = Buffer.from(content);
    this.entries.push(entry(type, deflateSync(bytes), bytes.length));
    return createHash('sha1').update(`${type} ${bytes.length}\0`).update(bytes).digest('hex');
  }

  /** Each entry is `[mode, name, id]`, in order. */
  tree(entries) {
    return this.add(
      'tree',
      Buffer.concat(entries.flatMap(([mode, name, id]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')])),
    );
  }

  /** A tree that holds one file at this path. */
  path(path) {
    const [name, ...folders] = path.split('/').reverse();
    const file = this.tree([['100644', name, this.add('blob', 'content\n')]]);
    return folders.reduce((inner, folder) => this.tree([['40000', folder, inner]]), file);
  }

  commit(tree, parents, message = 'Made by hand') {
    const who = 'Agent <agent@example.com> 1700000000 +0000';
    const lines = [`tree ${tree}`, ...parents.map((id) => `parent ${id}`), `author ${who}`, `committer ${who}`];
    return this.add('commit', `${lines.join('\n')}\n\n${message}\n`);
  }

  bundle(tip, prerequisites) {
    const header = ['# v2 git bundle', ...prerequisites.map((id) => `-${id}`), `${tip} ${BUNDLE_REF}`, '', ''];
    const start = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
    start.writeUInt32BE(this.entries.length, 8);
    const pack = Buffer.concat([start, ...this.entries]);
    return Buffer.concat([Buffer.from(header.join('\n')), pack, createHash('sha1').update(pack).digest()]);
  }
}
