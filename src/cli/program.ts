import { createRequire, findPackageJSON } from 'node:module';
import { Command, CommanderError } from 'commander';
import { UserError } from '../errors.ts';
import { auditCommand } from './audit.ts';
import { boxCommand } from './box.ts';
import { doctorCommand } from './doctor.ts';
import { initCommand } from './init.ts';
import { policyCommand } from './policy.ts';
import { reportCommand } from './report.ts';
import { runCommand } from './run.ts';

const USAGE = 2;
const { version } = createRequire(import.meta.url)(findPackageJSON(import.meta.url) ?? '');

const commands: Command[] = [
  runCommand,
  boxCommand,
  policyCommand,
  auditCommand,
  initCommand,
  doctorCommand,
  reportCommand,
];

const program = new Command('strands-command')
  .description('Run, test and set up the agents behind /strands.')
  .version(version)
  .enablePositionalOptions();
for (const command of commands) program.addCommand(command);

program.hook('preAction', async (_program, command) => {
  if (![runCommand, initCommand, doctorCommand, reportCommand].includes(command)) return;
  const { useNetworkOf } = await import('../network/outside.ts');
  Object.assign(process.env, useNetworkOf(process.env).variables);
});

function throwOnExit(command: Command): void {
  command.exitOverride().commands.forEach(throwOnExit);
}

// A reader such as `head` may leave early, which is no reason to stop work half-way.
process.stdout.on('error', (error) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  throwOnExit(program);
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : USAGE;
  } else if (error instanceof UserError) {
    console.error(`strands-command: ${error.message}`);
    process.exitCode = USAGE;
  } else {
    throw error;
  }
}
