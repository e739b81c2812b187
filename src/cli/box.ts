import { Command } from 'commander';

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const run = new Command('run')
  .description('Run the program that a box.toml names in a box, and exit with its status.')
  .requiredOption('--config <file>', 'a box.toml')
  .argument('[args...]', 'added to the command, after --')
  .action(async (args: string[], options: { config: string }) => {
    const { readStandaloneBoxConfig } = await import('../box/config/standalone.ts');
    const config = await readStandaloneBoxConfig(options.config, process.env, process.cwd());
    const { runProgram } = await import('../box/run-program.ts');
    process.exitCode = await runProgram({
      config,
      args,
      host: process.env,
      stdio: process,
      log: {
        info: (line) => console.error(`strands-box: ${line}`),
        warn: (line) => console.error(`strands-box: warning: ${line}`),
      },
      onStart(kill) {
        // A program may handle the first signal, but not ignore a second.
        for (const signal of FORWARDED_SIGNALS) {
          process.once(signal, () => {
            process.on(signal, () => kill('SIGKILL'));
            kill(signal);
          });
        }
      },
    });
  });

export const boxCommand = new Command('box').description('Run any program under a Cedar policy.').addCommand(run);
