import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BUILT, findTool, lacks, scratch } from '../support/machine.ts';
import { PROJECT } from './project.ts';

/** bubblewrap brings loopback up by itself, and needs no privilege. */
const LOOPBACK_ONLY = ['--dev-bind', '/', '/', '--unshare-net', '--die-with-parent'];

test.skipIf(lacks('act', 'bwrap'))(
  'act runs the shipped workflow, and a comment becomes a pull request',
  async () => {
    // act copies the whole of an action's repository for each job.
    const actions = scratch();
    for (const name of ['action-auth', 'action-input-parser', 'action-agent-runner', 'action-finalize']) {
      cpSync(join(BUILT, name), join(actions, name), { recursive: true });
    }
    const command = [process.execPath, join(import.meta.dirname, 'act-run.ts'), actions];

    const { stdout, stderr } = await promisify(execFile)(findTool('bwrap'), [...LOOPBACK_ONLY, ...command]);

    expect(JSON.parse(stdout), stderr).toMatchObject({
      status: 0,
      roles: 1,
      fixed: PROJECT['sum.js'].replace('.slice(1)', ''),
      pulls: [{ state: 'open', head: 'agent-tasks/1', base: 'main', body: expect.stringContaining('Resolves #1') }],
      comments: [{ body: '/strands implement' }, { body: expect.stringContaining('`implementer` agent finished') }],
      labels: [],
    });
  },
  300_000,
);
