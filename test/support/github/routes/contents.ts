import { basename, join } from 'node:path/posix';
import { found } from '../http.ts';

/** Above this size a file comes with no content, unless it is asked for raw. */
const MAX_INLINE_BYTES = 2 ** 20;
const MAX_FOLDER_ENTRIES = 1000;

const ENTRY_TYPES = { '040000': 'dir', 120000: 'symlink' };

export const CONTENTS = {
  'GET /repos/{owner}/{repo}/contents/{path}': {
    scope: 'contents:read',
    serve({ repo, params: { path }, query: { ref = repo.defaultBranch }, accept }) {
      const { id, type, content } = found(repo.bare.object(`${ref}:${path}`));
      if (type === 'tree') {
        return repo.bare
          .tree(id)
          .slice(0, MAX_FOLDER_ENTRIES)
          .map(({ mode, sha, size, path: name }) => ({
            type: ENTRY_TYPES[mode] ?? 'file',
            name,
            path: join(path, name),
            sha,
            size,
          }));
      }
      if (accept.includes('raw')) {
        return {
          raw: { status: 200, headers: { 'content-type': 'application/vnd.github.raw; charset=utf-8' }, body: content },
        };
      }
      const inline =
        content.length > MAX_INLINE_BYTES
          ? { encoding: 'none', content: '' }
          : { encoding: 'base64', content: content.toString('base64').replace(/.{1,60}/g, '$&\n') };
      return { type: 'file', name: basename(path), path, sha: id, size: content.length, ...inline };
    },
  },
};
