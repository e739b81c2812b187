import { spawnSync } from 'node:child_process';
import { globalAgent } from 'node:https';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { Agent, BedrockModel, tool } from '@strands-agents/sdk';
import * as z from 'zod';

/** Nothing here checks anything: the box decides each program, and each file that it opens. */
function run(program: string, ...args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, { encoding: 'utf8' });
  const complaint = error?.message ?? stderr;
  process.stderr.write(`[tool] ${[program, ...args].join(' ')} (exit ${status})\n${complaint}`);
  return status === 0 ? stdout || '(no output)' : `exit ${status}\n${complaint}`;
}

const tools = [
  tool({
    name: 'list_project',
    description: 'Lists the files in the project.',
    inputSchema: z.object({}),
    callback: () => run('ls', '-a'),
  }),
  tool({
    name: 'read_file',
    description: 'Gives the text of a file in the project.',
    inputSchema: z.object({ path: z.string() }),
    callback: ({ path }) => run('cat', '--', path),
  }),
  tool({
    name: 'run_command',
    description: 'Runs a bash command in the project.',
    inputSchema: z.object({ command: z.string() }),
    callback: ({ command }) => run('bash', '-c', command),
  }),
];

const model = new BedrockModel({
  modelId: process.env.MODEL_ID,
  // The client's own HTTP/2 handler ignores HTTPS_PROXY, and the gateway is the only route out.
  clientConfig: { requestHandler: new NodeHttpHandler({ httpsAgent: globalAgent }) },
});

const systemPrompt = 'You work on a small project. If the policy denies something, quote the denial and stop.';
await new Agent({ model, tools, systemPrompt }).invoke(process.argv.slice(2).join(' '));
console.log();
