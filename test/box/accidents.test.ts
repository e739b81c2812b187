import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ToSupervisor } from '../../src/box/channel.ts';
import { Guard } from '../../src/box/guard.ts';
import { Machine } from '../../src/box/machine.ts';
import { testBox } from '../support/box.ts';
import { checkout, edit, runScript, shell } from '../support/local-run.ts';
import { findTool, keptLog, lacks, scratch, writeFiles } from '../support/machine.ts';
import { lacksUserTools, link, runAsOrdinaryUser, setUpNode } from '../support/ordinary-user.ts';
import { readDecisions } from '../support/policy.ts';

const MIB = 2 ** 20;

/** Each accident is bounded by itself, or first checks that the test's cap holds, so a fault cannot harm the machine. */
const HOG = `node -e 'globalThis.held = Buffer.alloc(400 * 2 ** 20, 1); setTimeout(() => {}, 100_000)'`;
const BOMB = '[ "$(id -u)" != 0 ] && [ "$(ulimit -u)" -le 300 ] || exit 9; b() { b | b & sleep 100; }; b 2>/dev/null';
const fill = (file) => `head -c 200M /dev/zero > ${file}`;
const commit = (name) =>
  `echo ${name} > ${name}.txt && git add ${name}.txt && git commit -qm "Add ${name}" && echo committed`;

/** The whole run has a disk of 64 MiB, which also holds its log, and 300 processes. */
async function cappedRun(files, lines) {
  const home = scratch();
  const disk = join(home, 'disk');
  mkdirSync(disk);
  const around = [
    ...[findTool('bwrap'), '--unshare-user', '--dev-bind', '/', '/', '--size', String(64 * MIB), '--tmpfs', disk],
    ...['prlimit', '--nproc=300', 'sh', '-c', '"$@"; status=$?; cp "$TMPDIR"/records.jsonl ~; exit $status', 'sh'],
  ];
  const repository = checkout({ 'README.md': 'Hello\n', ...files });
  link(disk, join(repository.dir, '.git/strands'));
  const calls = lines.map((line) => (line.name ? line : shell(line, { timeout: 90 })));
  const run = await runAsOrdinaryUser(repository, calls, {
    home,
    path: [setUpNode(home)],
    env: { TMPDIR: disk },
    around,
  });
  const delivered = run.branch ? repository.lines('diff', '--name-only', 'trunk', run.branch) : [];
  return { ...run, delivered, log: join(home, 'records.jsonl') };
}

test.skipIf(lacksUserTools('prlimit'))(
  'a command that runs out of memory, processes or disk dies, the agent is told why, and the rest goes on',
  async () => {
    const run = await cappedRun({ '.github/strands/box.toml': '[limits]\nmemory_mb = 200' }, [
      `sleep 1234 & ${commit('before')}`,
      HOG,
      BOMB,
      `setsid ${HOG} & echo $! > /tmp/hog`,
      'while kill -0 "$(cat /tmp/hog)" 2>/dev/null; do sleep 0.1; done',
      `while :; do ${fill('server.log')}; sleep 100; done`,
      `rm server.log; pgrep -af 'sleep|node'; ${commit('after')}`,
    ]);

    expect(run.outputs.slice(1, 6)).toEqual([
      expect.stringMatching(
        /\[box\] The box ran out of memory, with \d+ MB .* This command was killed\. .*\n\[exit status 137\]$/,
      ),
      expect.stringContaining(
        '[box] The box ran out of processes: it may have 150, threads included. This command was killed.',
      ),
      '[no output]',
      expect.stringMatching(/out of memory.* What an earlier command left running was killed\./),
      expect.stringContaining('[box] The disk is nearly full. This command was killed.'),
    ]);
    expect(run.outputs[6]).toMatch(/^\d+ sleep 1234\ncommitted$/);
    expect(run).toMatchObject({ status: 0, delivered: ['after.txt', 'before.txt'] });
  },
);

test.skipIf(lacksUserTools('prlimit'))(
  "the commit, a last edit and the whole log leave, though commands fill the box's /tmp, home and /dev/shm after them",
  async () => {
    const run = await cappedRun({}, [
      `${commit('fix')} && echo edited >> README.md`,
      fill('/tmp/big'),
      fill('~/big'),
      `cat fix.txt; ${fill('/dev/shm/big')}`,
    ]);

    expect(run.outputs.slice(1)).toEqual(Array(3).fill(expect.stringContaining('[box] The disk is nearly full.')));
    expect(run, run.stderr).toMatchObject({ status: 0, delivered: ['README.md', 'fix.txt'] });
    expect(readDecisions(run.log)).toContainEqual(
      expect.objectContaining({ action: 'fs:read', resource: expect.stringMatching(/fix\.txt$/) }),
    );
    expect(readFileSync(run.log, 'utf8')).toContain('usage');
    expect(run.stderr).not.toContain('ends early');
  },
);

test.skipIf(lacksUserTools('prlimit'))(
  'however often the disk fills, the commit leaves, and an edit that finds no room changes nothing',
  async () => {
    const large = 'x\n'.repeat(200_000);
    const fills = Array.from({ length: 14 }, (_, number) => `${fill(`/tmp/big-${number}`)}; echo ${number}`);
    const run = await cappedRun({ 'a.js': 'first\nlast\n' }, [
      commit('fix'),
      ...fills,
      edit({ command: 'str_replace', path: 'a.js', old_str: 'first', new_str: large }),
      edit({ command: 'create', path: 'new.js', file_text: large }),
    ]);

    expect(run.outputs.slice(-2)).toEqual(Array(2).fill(expect.stringContaining('No space left on device')));
    expect(run, run.stderr).toMatchObject({ status: 0, delivered: ['fix.txt'] });
  },
);

test.skipIf(lacks('bwrap'))('folders that are nested without end do not cost the result', async () => {
  const nest = 'cd /tmp; path=output; while mkdir $path 2>/dev/null; do path+=/output; done; echo deep';
  const run = await runScript(checkout(), [shell(commit('fix')), shell(nest)]);
  expect(run, run.stderr).toMatchObject({ status: 0, branch: 'agent-tasks/1', outputs: ['committed', 'deep'] });
});

test('the processes of root, which the kernel does not limit, are ended too, and are the first that it kills for memory', async () => {
  const { sh } = await testBox({ limits: { tasks: 40 } });
  expect(await sh('for _ in {1..45}; do setsid sleep 100 & done; wait')).toMatchObject({
    status: 137,
    shortages: [expect.stringContaining('ran out of processes')],
  });
  expect((await sh('while pgrep sleep >/dev/null; do sleep 0.05; done; cat /proc/self/oom_score_adj')).stdout).toBe(
    '1000\n',
  );
});

test.skipIf(lacks('python3'))(
  'memory that forked workers share counts once, and what each changes counts again',
  async () => {
    const script = `import os, subprocess, sys, time
held = bytearray(b"x") * (60 * 2**20)
for _ in range(3):
    if os.fork(): continue
    if sys.argv[1] == "change": held[::4096] = b"y" * len(held[::4096])
    time.sleep(60 if sys.argv[1] == "change" else 1)
    os._exit(0)
for _ in range(3): os.wait()
for _ in range(100): subprocess.run("true")
print("done")`;
    const { sh } = await testBox({ limits: { memoryBytes: 110 * MIB }, files: { 'work.py': script } });
    expect(await sh('python3 work.py share')).toMatchObject({ status: 0, stdout: 'done\n', shortages: [] });
    expect(await sh('python3 work.py change')).toMatchObject({
      status: 137,
      shortages: [expect.stringContaining('ran out of memory')],
    });
  },
);

const meminfo = (available, swap = 0) =>
  `MemTotal:       ${16_384 * 1024} kB\nMemFree:  1 kB\nMemAvailable:   ${available * 1024} kB\nSwapFree:       ${swap * 1024} kB\n`;

test.each(
  Object.entries({
    'the machine, with its swap': {
      files: { 'proc/meminfo': meminfo(100, 2000) },
      later: { 'proc/meminfo': meminfo(100, 300) },
    },
    'a control group around the job': {
      files: {
        'proc/self/cgroup': '0::/pod/job\n',
        'sys/fs/cgroup/pod/job/memory.max': 'max\n',
        'sys/fs/cgroup/pod/memory.max': `${2048 * MIB}\n`,
        'sys/fs/cgroup/pod/memory.stat': `anon ${1000 * MIB}\nfile ${1040 * MIB}\nanon_thp ${900 * MIB}\nshmem 0\n`,
      },
      later: { 'sys/fs/cgroup/pod/memory.stat': `anon ${1500 * MIB}\nfile ${500 * MIB}\nshmem ${400 * MIB}\n` },
    },
    'a control group of the first version': {
      files: {
        'proc/self/cgroup': '8:pids:/\n4:memory:/job\n0::/\n',
        'sys/fs/cgroup/memory/job/memory.limit_in_bytes': `${2048 * MIB}\n`,
        'sys/fs/cgroup/memory/job/memory.stat': `rss ${1000 * MIB}\ntotal_cache ${1040 * MIB}\ntotal_rss ${1000 * MIB}\n`,
      },
      later: { 'sys/fs/cgroup/memory/job/memory.stat': `total_rss ${1900 * MIB}\n` },
    },
  }),
)('with no limit set, the largest command is ended just before memory runs out in %s', (_, { files, later }) => {
  const root = scratch({ 'proc/meminfo': meminfo(12_000), ...files });
  const ended = [];
  const send = ({ kind, id }) => kind === ToSupervisor.end && ended.push(id);
  const guard = new Guard({ limits: {}, ownDir: scratch(), send, log: keptLog(), machine: new Machine(root) });
  const usage = (command, megabytes) => ({ command, tasks: 1, memoryBytes: megabytes * MIB, writtenBytes: 0 });
  guard.started(3, { isOurs: true });

  guard.check([usage(1, 900), usage(2, 50)]);
  writeFiles(root, later);
  guard.check([usage(2, 5), usage(3, 1000)]);
  expect(ended).toEqual([]);
  guard.check([usage(1, 900), usage(2, 50), usage(3, 1000)]);
  expect(ended).toEqual([1]);
});

test("a container's limit on processes is found", () => {
  const files = {
    'proc/self/cgroup': '0::/\n',
    'sys/fs/cgroup/pids.max': '1024\n',
    'proc/sys/kernel/pid_max': '32768\n',
  };
  expect(new Machine(scratch(files)).maxTasks).toBe(1024);
});
