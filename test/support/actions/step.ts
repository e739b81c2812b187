import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NODE_FLAGS } from '../node-flags.ts';
import { readLog, readOutputs } from './step-log.ts';

const FILE_COMMANDS = ['OUTPUT', 'STEP_SUMMARY', 'ENV', 'PATH', 'STATE'];
const MAX_SUMMARY_BYTES = 2 ** 20;

/** What the runner sends to a cancelled step, and after how many milliseconds. */
const CANCELLATION = { SIGINT: 0, SIGTERM: 7500, SIGKILL: 10_000 };

/** Starts a JavaScript action as the runner does. The promise of its result also has ways to watch and stop it. */
export function spawnStep(job, { main, env, declaredOutputs }) {
  const { github } = job.run;
  const folder = mkdtempSync(join(job.temp, '_runner_file_commands-'));
  const files = Object.fromEntries(FILE_COMMANDS.map((name) => [`GITHUB_${name}`, join(folder, name)]));
  for (const file of Object.values(files)) writeFileSync(file, '');

  const child = spawn(process.execPath, [...NODE_FLAGS, main], {
    cwd: job.workspace,
    env: { ...env, ...files },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let stdout = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      stdout += text;
      child.emit('output');
    });
  }

  const step = once(child, 'close').then(([status, signal]) => {
    github.steps.delete(step);
    const outputs = readOutputs(readFileSync(files.GITHUB_OUTPUT, 'utf8'));
    const summary = readFileSync(files.GITHUB_STEP_SUMMARY, 'utf8');
    const undeclared = Object.keys(outputs).filter((name) => !declaredOutputs.includes(name));
    if (undeclared.length > 0) github.violations.push(`${main} set the undeclared output ${undeclared.join(', ')}`);
    if (Buffer.byteLength(summary) > MAX_SUMMARY_BYTES) github.violations.push(`${main} wrote a summary over 1 MiB`);
    return { status, signal, outputs, summary, stdout, ...readLog(stdout, [job.token, job.runtimeToken]), job };
  });
  github.steps.add(step);

  return Object.assign(step, {
    /** SIGKILL goes to all that the step started, as when the runner ends a job. */
    kill(signal = 'SIGKILL') {
      if (child.exitCode === null && !child.signalCode)
        process.kill(signal === 'SIGKILL' ? -child.pid : child.pid, signal);
      return step;
    },
    cancel() {
      const timers = Object.entries(CANCELLATION).map(([signal, delay]) => setTimeout(step.kill, delay, signal));
      return step.finally(() => timers.forEach(clearTimeout));
    },
    async logged(pattern) {
      while (!stdout.match(pattern)) {
        if (!github.steps.has(step)) throw new Error(`The step ended without logging ${pattern}:\n${stdout}`);
        await Promise.race([once(child, 'output'), step]);
      }
    },
  });
}
