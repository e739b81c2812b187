import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import type { Environment } from '../environment.ts';
import { messageOf, UserError } from '../errors.ts';
import type { Log } from '../log.ts';
import { systemLinks } from './mounts.ts';

/** Each namespace is named, as `--unshare-all` goes on without the ones that it cannot get. */
export const ISOLATION = [
  ...['user', 'pid', 'net', 'ipc', 'uts', 'cgroup-try'].map((namespace) => `--unshare-${namespace}`),
  // In a user namespace of its own, a program could mount a forbidden file under another name.
  '--disable-userns',
  ...['--cap-drop', 'ALL', '--new-session', '--die-with-parent'],
];

const INSTALL = 'apt-get install --yes --no-install-recommends bubblewrap';

/** Narrower than turning Ubuntu's restriction off, as it lets no other program make user namespaces. */
const apparmorProfile = (program: string) => `abi <abi/4.0>,
profile strands-bwrap "${program}" flags=(unconfined) {
  userns,
}
`;

const RESTRICTED = /RTM_NEW(ADDR|LINK)|setting up [ug]id map/;

const FIXES: [symptom: RegExp, fix: string][] = [
  [/Unknown option/, 'Install bubblewrap 0.8 or later; Ubuntu has it from 24.04.'],
  [RESTRICTED, 'AppArmor restricts user namespaces here. Give bwrap the profile in docs/box.md.'],
  [
    /namespace|mount proc|pivot_root|make \/ slave/,
    'It needs unprivileged user namespaces, which most containers and some kernels turn off. Run the job outside ' +
      'a container, and check that `sysctl user.max_user_namespaces` is above 0.',
  ],
  [/seccomp filter/, 'It needs Linux 5.19 or later, and no other seccomp listener around it.'],
  [/Bad address/, 'It must read the memory of its own programs: set `kernel.yama.ptrace_scope` to 1 or 0.'],
  [/listen on port/, 'Forward each port once, and only ports from 1024 up.'],
];

class NotInstalled extends UserError {
  constructor() {
    super(
      'The box cannot start: bubblewrap (bwrap) is not installed. ' +
        'Install it, for example with `sudo apt-get install bubblewrap`.',
    );
  }
}

class Restricted extends UserError {}

/** `symptom` is what bubblewrap or the supervisor said. */
export function cannotStart(symptom: string): UserError {
  const fix = FIXES.find(([pattern]) => pattern.test(symptom))?.[1] ?? 'See "Requirements" in docs/box.md.';
  const message = `The box cannot start: ${symptom.trim().replace(/\.$/, '')}. ${fix}`;
  return RESTRICTED.test(symptom) ? new Restricted(message) : new UserError(message);
}

export function findBubblewrap(host: Environment): string {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch)) {
    throw new UserError(
      `The box needs Linux on x64 or arm64, and this is ${process.platform} on ${process.arch}. ` +
        'Use a Linux runner or virtual machine.',
    );
  }
  const folders = (host.PATH ?? '/usr/bin').split(':').filter((folder) => isAbsolute(folder));
  const found = folders.map((folder) => join(folder, 'bwrap')).find((path) => existsSync(path));
  if (!found) throw new NotInstalled();
  return found;
}

interface PrepareOptions {
  host: Environment;
  log: Log;
  /** Allows changes to the machine, which are made only on a runner that GitHub hosts. */
  repair: boolean;
}

/** Checks that a box can start, and throws a UserError with the fix if it cannot. */
export async function prepareBubblewrap({ host, log, repair }: PrepareOptions): Promise<void> {
  const repairs = [
    {
      mends: NotInstalled,
      doing: 'Installing bubblewrap',
      // The image's package lists are usually fresh enough, and updating them takes several seconds.
      apply: () => sudo(host, ['sh', '-c', `${INSTALL} || { apt-get update && ${INSTALL}; }`]),
    },
    {
      mends: Restricted,
      doing: 'Letting bubblewrap make user namespaces, with an AppArmor profile',
      apply: () => sudo(host, ['apparmor_parser', '--replace'], apparmorProfile(findBubblewrap(host))),
    },
    {
      mends: Restricted,
      doing: "Turning off AppArmor's restriction of user namespaces, as the profile did not help",
      apply: () => sudo(host, ['sysctl', '--write', 'kernel.apparmor_restrict_unprivileged_userns=0']),
    },
  ];
  let problem = await probe(host);
  if (repair && host.RUNNER_ENVIRONMENT === 'github-hosted') {
    for (const { mends, doing, apply } of repairs) {
      if (!(problem instanceof mends)) continue;
      log.info(`${doing}.`);
      await apply().catch((error) => log.warn(`${doing} failed: ${complaint(error)}`));
      problem = await probe(host);
    }
  }
  if (problem) throw problem;
}

async function probe(host: Environment): Promise<UserError | undefined> {
  const mounts = ['--ro-bind', '/usr', '/usr', ...systemLinks(), '--proc', '/proc', '--dev', '/dev'];
  try {
    await promisify(execFile)(findBubblewrap(host), [...ISOLATION, ...mounts, '/bin/true'], { env: {} });
    return undefined;
  } catch (error) {
    return error instanceof UserError ? error : cannotStart(complaint(error));
  }
}

function sudo(host: Environment, argv: string[], input = ''): Promise<unknown> {
  const running = promisify(execFile)('sudo', ['--non-interactive', ...argv], { env: host, timeout: 300_000 });
  running.child.stdin?.on('error', () => {}).end(input);
  return running;
}

function complaint(error: unknown): string {
  const stderr = error instanceof Error && 'stderr' in error ? String(error.stderr).trim() : '';
  return stderr || messageOf(error);
}
