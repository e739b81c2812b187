import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ReadBuffer, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { Log } from '../../log.ts';
import { cutBeforeToken } from '../../text/token-shapes.ts';
import type { Box } from '../box.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { McpServer } from './server.ts';

const KEPT_STDERR = 2000;
const MAX_REPLY_BYTES = 10 * 2 ** 20;

export interface Reach {
  box: Pick<Box, 'spawn'>;
  gateway: Pick<Gateway, 'fetch'>;
  log: Log;
}

export async function openTransport(server: McpServer, { box, gateway, log }: Reach): Promise<Transport> {
  if (server.type === 'http') {
    const options = { declared: true, ...(server.route && { route: server.route }) };
    // The SDK's class and its own interface disagree under exactOptionalPropertyTypes.
    return new StreamableHTTPClientTransport(new URL(server.url), {
      async fetch(url, init) {
        // Only the server that box.toml names gets its secret and its permit, wherever it redirects.
        if (new URL(url).origin !== new URL(server.url).origin) throw new Error('The server redirected to another.');
        return bounded(await gateway.fetch(url, init, options));
      },
    }) as Transport;
  }

  // Started outside the workspace, so that npx and its like load nothing that a pull request put there.
  const child = await box.spawn({ argv: server.command, env: server.env, cwd: '/', origin: 'tool' });
  const buffer = new ReadBuffer({ maxBufferSize: MAX_REPLY_BYTES });
  let stderr = '';
  let closing = false;
  const transport: Transport = {
    async start() {
      child.stdin.on('error', () => {});
      child.stderr.on('data', (chunk) => {
        stderr += chunk;
        stderr = stderr.slice(cutBeforeToken(stderr, Math.max(stderr.length - KEPT_STDERR, 0)));
      });
      child.stdout.on('data', (chunk: Buffer) => {
        try {
          buffer.append(chunk);
        } catch {
          log.warn(`The MCP server ${server.name} sent a message of more than ${MAX_REPLY_BYTES / 2 ** 20} MiB.`);
          child.kill('SIGKILL');
        }
        deliver(buffer, transport);
      });
      void child.exited
        .then(
          ({ status, refusals }) => {
            if (!closing)
              log.warn(
                [`The MCP server ${server.name} exited with status ${status}.`, ...refusals, stderr.trim()].join('\n'),
              );
          },
          () => {},
        )
        .finally(() => transport.onclose?.());
    },
    async send(message) {
      child.stdin.write(serializeMessage(message));
    },
    async close() {
      closing = true;
      child.kill('SIGKILL');
      await child.exited.catch(() => {});
    },
  };
  return transport;
}

function deliver(buffer: ReadBuffer, transport: Transport): void {
  for (;;) {
    try {
      const message = buffer.readMessage();
      if (!message) return;
      transport.onmessage?.(message);
    } catch {
      // Some servers print a banner on standard output. The line has been consumed.
    }
  }
}

function bounded(response: Response): Response {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) throw new Error(`The reply is larger than ${MAX_REPLY_BYTES / 2 ** 20} MiB.`);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(limit), response);
}
