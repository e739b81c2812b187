import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { shippedWorkflow } from '../support/actions/workflow.ts';
import { findTool, lacks, ROOT, scratch } from '../support/machine.ts';

const FILE = '.github/workflows/strands.yml';

describe.each(['strands-command.yml', 'review-new-pull-requests.yml', 'start-by-label.yml'])('%s', (name) => {
  const { jobs, permissions } = parse(shippedWorkflow(name));

  function lint(tool, ...args) {
    const cwd = scratch({ [FILE]: shippedWorkflow(name).replaceAll('@REF', `@${'a'.repeat(40)}`) });
    const { status, stdout, stderr } = spawnSync(findTool(tool), [...args, FILE], { cwd, encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }

  test.skipIf(lacks('actionlint'))('passes actionlint', () => lint('actionlint'));

  test.skipIf(lacks('zizmor'))('passes zizmor once pinned', () => lint('zizmor', '--offline', '--persona=pedantic'));

  test("lets neither authorization nor the agent's job write, and only finalize push", () => {
    const writes = (id) => Object.keys(jobs[id].permissions).filter((scope) => jobs[id].permissions[scope] === 'write');

    expect(permissions).toEqual({});
    expect(Object.fromEntries(Object.keys(jobs).map((id) => [id, writes(id)]))).toEqual({
      authorize: [],
      parse: ['issues', 'pull-requests'],
      run: ['id-token'],
      finalize: ['contents', 'issues', 'pull-requests'],
    });
  });

  test('passes only inputs that the actions declare', () => {
    for (const step of Object.values(jobs).flatMap(({ steps }) => steps)) {
      const { inputs } = parse(readFileSync(join(ROOT, /action-[\w-]+/.exec(step.uses)[0], 'action.yml'), 'utf8'));
      expect(Object.keys(inputs)).toEqual(expect.arrayContaining(Object.keys(step.with)));
    }
  });
});
