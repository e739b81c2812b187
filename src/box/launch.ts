import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { assetPath } from '../assets.ts';
import type { Environment } from '../environment.ts';
import { findBubblewrap, ISOLATION } from './bubblewrap.ts';
import { HOSTNAME, SUPERVISOR, socketFor } from './mounts.ts';

const MAX_COMPLAINT_CHARACTERS = 8192;

export interface Launched {
  /** The channel. The supervisor exits when it closes, and the kernel then kills all else in the box. */
  socket: Duplex;
  /** Once the box is gone: what bubblewrap and the supervisor wrote to standard error. */
  ended: Promise<string>;
}

interface LaunchOptions {
  host: Environment;
  /** Arguments for bubblewrap. */
  mounts: readonly string[];
  /** Those on the box's loopback that lead to the gateway. */
  ports: readonly number[];
  supervisor: string | undefined;
}

/** Starts bubblewrap, with the supervisor as its process 1. */
export function launch({ host, mounts, ports, supervisor }: LaunchOptions): Launched {
  const bubblewrap = findBubblewrap(host);
  const program = openSync(supervisor ?? join(assetPath('supervisor'), `linux-${process.arch}`), 'r');
  const args = [
    ...ISOLATION,
    ...mounts,
    // A copy runs even if the action was unpacked without modes, or onto a noexec file system.
    ...['--perms', '0500', '--file', '4', SUPERVISOR],
    ...['--remount-ro', '/', '--hostname', HOSTNAME, '--chdir', '/', '--as-pid-1', SUPERVISOR],
    ...ports.flatMap((port) => [String(port), socketFor(port)]),
  ];
  // --clearenv would leave the launcher's variables readable in /proc. Detached, it is spared a terminal's Ctrl-C,
  // and the launcher can still save the agent's work.
  const child = spawn(bubblewrap, args, {
    env: {},
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', program],
  });
  closeSync(program);

  let complaint = '';
  child.stderr?.on('data', (chunk) => {
    if (complaint.length < MAX_COMPLAINT_CHARACTERS) complaint += chunk;
  });
  child.on('error', (error) => {
    complaint += error.message;
  });
  const socket = child.stdio[3];
  if (!(socket instanceof Duplex)) throw new Error('The box has no channel.');
  // A broken channel ends the box, which `ended` reports.
  socket.on('error', () => {});
  const ended = new Promise<string>((resolve) => {
    child.on('close', (status, signal) => resolve(complaint.trim() || `it ended with ${signal ?? `status ${status}`}`));
  });
  return { socket, ended };
}
