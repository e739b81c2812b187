import * as z from 'zod';
import type { Environment } from '../../environment.ts';
import type { McpServer } from '../mcp/server.ts';
import { secretSchema } from './egress.ts';
import { Argv, TableName, Variables } from './names.ts';
import { refuser, table } from './toml.ts';

const Digest = z
  .string()
  .regex(/^sha256:[0-9a-f]{64}$/, 'must be "sha256:" and 64 hex digits. Without it, a run prints the digest.');

/** `[mcp.*]`. */
export function mcpSchema(host: Environment): z.ZodType<McpServer[]> {
  const stdio = table(
    { type: z.literal('stdio'), command: Argv, env: Variables, digest: Digest.optional() },
    {
      args: 'Put the arguments in command, after the program.',
      filesystem: 'A server shares the box, so grant its paths under [agent.filesystem].',
      network: 'A server always goes through the gateway.',
    },
  );
  const http = table(
    {
      type: z.literal('http'),
      url: z
        .url({ protocol: /^https?$/, error: 'must be the http:// or https:// URL of the server.', abort: true })
        .refine((url) => !new URL(url).username && !new URL(url).password, 'holds a login. Use secret.ref for it.'),
      secret: secretSchema(host).optional(),
      digest: Digest.optional(),
    },
    { destinations: 'Give the whole address in url.', headers: 'Use secret.ref and secret.header.' },
  );
  const server = z.discriminatedUnion('type', [stdio, http], 'must be "stdio" or "http".');
  return z
    .record(TableName, server)
    .default({})
    .transform((tables, context) =>
      Object.entries(tables).map(([name, keys]): McpServer => {
        if (keys.type === 'stdio') return { name, ...keys, digest: keys.digest };
        const { type, url, digest, secret } = keys;
        if (secret && new URL(url).protocol !== 'https:')
          refuser(context)('must be https:// to be sent a secret.', name, 'url');
        return { name, type, url, digest, route: secret && { ...secret, name, destinations: [], always: true } };
      }),
    );
}
