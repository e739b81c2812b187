import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../environment.ts';
import type { Log } from '../../log.ts';
import { loadPolicy } from '../../policy/load.ts';
import { type Diagnosis, ok, problem, unchecked } from '../diagnosis.ts';

const TIMEOUT_MS = 30_000;

/** Starts a real box, and has it refuse a write. */
export async function checkBox(host: Environment, log: Log): Promise<Diagnosis[]> {
  if (process.platform !== 'linux')
    return [unchecked('The box needs Linux. Workflows on Linux runners work, but not strands-command run here.')];
  const [{ prepareBubblewrap }, { startBox }, { makeStateDir }] = await Promise.all([
    import('../../box/bubblewrap.ts'),
    import('../../box/start.ts'),
    import('../../run/state-dir.ts'),
  ]);
  await prepareBubblewrap({ host, log, repair: false });
  await using state = await makeStateDir();
  await using empty = await makeStateDir();
  const workspace = { source: empty.path, path: empty.path };
  const box = await startBox({
    workspace,
    policy: loadPolicy({ sources: [] }),
    host,
    env: {},
    stateDir: state.path,
    log,
  });
  try {
    const { status, refusals, stderr } = await box.run(
      { argv: ['touch', 'probe'], admitted: true },
      { timeoutMs: TIMEOUT_MS, maxOutputBytes: 4096 },
    );
    if (refusals.length > 0 && !existsSync(join(empty.path, 'probe')))
      return [ok('It starts on this machine, and enforces its policy.')];
    return [
      problem(
        `It starts, but a write that it must refuse ended with status ${status}. See "Requirements" in docs/box.md. ${stderr}`,
      ),
    ];
  } finally {
    await box.close();
  }
}
