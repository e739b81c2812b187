import { createHmac, randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { Environment } from '../../environment.ts';
import { MACHINE_HOST, parseAuthority } from '../gateway/destination.ts';
import { PROXY_PORT } from '../gateway/environment.ts';
import type { Forward } from '../gateway/forward.ts';
import { overlap, type Placement, parsePattern, type Route } from '../gateway/routes.ts';
import { TableName, VariableName } from './names.ts';
import { refuser, table } from './toml.ts';

const MIN_SECRET_LENGTH = 8;
const STAND_IN_KEY = randomBytes(32);

const Pattern = z
  .string()
  .transform(
    (text, context) =>
      parsePattern(text) ??
      refuser(context)(
        'is no destination. Write host, host:port, *.domain, host/prefix or host/*/suffix, with no https://.',
      ),
  );

const Reference = z
  .string()
  .regex(
    /^env:\/\//,
    'must be "env://NAME", which names a variable. Other sources and literal secrets are not supported.',
  )
  .transform((ref) => ref.slice('env://'.length))
  .pipe(VariableName);

/** The `secret.*` keys, with the secret read from the launcher's variables. */
export function secretSchema(host: Environment) {
  return table({
    ref: Reference,
    placement: z.enum(['header', 'basic_auth', 'query_param']).default('header'),
    header: z
      .string()
      .regex(/^(?!host$|content-length$|transfer-encoding$)[\w-]+$/i, 'is no header that can hold a secret.')
      .optional(),
    prefix: z
      .string()
      .regex(/^[ -~]*$/, 'must be printable ASCII.')
      .optional(),
    param: z.string().min(1).optional(),
    inject: z.enum(['phantom', 'always']).default('phantom'),
    phantom_prefix: z
      .string()
      .regex(/^[\w.~-]{1,64}$/, 'must be 1 to 64 letters, digits and "-_.~".')
      .default('strands_box_'),
  }).transform((keys, context): Omit<Route, 'name' | 'destinations'> => {
    const refuse = refuser(context);
    const { ref: variable, placement: kind, param } = keys;
    const stray = (['header', 'prefix', 'param'] as const).find(
      (key) => keys[key] !== undefined && kind !== (key === 'param' ? 'query_param' : 'header'),
    );
    if (stray) return refuse(`has no meaning with placement "${kind}". Remove it, or change secret.placement.`, stray);

    const header = (keys.header ?? 'Authorization').toLowerCase();
    let placement: Placement = {
      kind: 'header',
      header,
      prefix: keys.prefix ?? (header === 'authorization' ? 'Bearer ' : ''),
    };
    if (kind === 'basic_auth') placement = { kind };
    if (kind === 'query_param')
      placement = param ? { kind, param } : refuse('is missing. Name the query parameter.', 'param');

    const secret = host[variable]?.trim() ?? '';
    if (!secret) return refuse(`names ${variable}, which is not set. Export it, or add it to the step's env.`, 'ref');
    if (secret.length < MIN_SECRET_LENGTH || /[^ -~]/.test(secret)) {
      return refuse(
        `names ${variable}, which must hold ${MIN_SECRET_LENGTH} or more printable ASCII characters.`,
        'ref',
      );
    }
    if (kind === 'basic_auth' && !secret.includes(':'))
      return refuse(`names ${variable}, which must hold user:password.`, 'ref');
    // Tables that share a variable must share its stand-in.
    const standIn = keys.phantom_prefix + createHmac('sha256', STAND_IN_KEY).update(variable).digest('hex');
    return { secret, placement, variable, standIn, always: keys.inject === 'always' };
  });
}

/** `[egress.*]`. */
export function egressSchema(host: Environment): z.ZodType<Route[]> {
  const route = table({
    destinations: z.array(Pattern).min(1),
    protocol: z.literal('http').optional(),
    secret: secretSchema(host),
  });
  return z
    .record(TableName, route)
    .default({})
    .transform((tables, context) => {
      const refuse = refuser(context);
      const routes = Object.entries(tables).map(([name, { destinations, secret }]) => ({
        name,
        destinations,
        ...secret,
      }));
      for (const [at, { name, destinations, variable, standIn }] of routes.entries()) {
        for (const earlier of routes.slice(0, at)) {
          if (destinations.some((own) => earlier.destinations.some((other) => overlap(own, other)))) {
            refuse(
              `overlap those of [egress.${earlier.name}]. A request can get only one secret: narrow one of them.`,
              name,
              'destinations',
            );
          }
          if (earlier.variable === variable && earlier.standIn !== standIn) {
            refuse(
              `must be that of [egress.${earlier.name}], which names ${variable} too.`,
              name,
              'secret',
              'phantom_prefix',
            );
          }
        }
      }
      return routes;
    });
}

const Port = z
  .int()
  .refine(
    (port) => port >= 1024 && port <= 65_535 && port !== PROXY_PORT,
    `must be from 1024 to 65535, and not the gateway's ${PROXY_PORT}. For a lower port outside, set to = "HOST:PORT".`,
  );

const Target = z
  .string()
  .transform(
    (text, context) =>
      (/:\d+$/.test(text) && parseAuthority(text, 'https')) || refuser(context)('must be "HOST:PORT".'),
  );

/** `[forward.*]`. */
export const Forwards: z.ZodType<Forward[]> = z
  .record(TableName, table({ port: Port, to: Target.optional() }))
  .default({})
  .transform((tables, context) => {
    const forwards = Object.entries(tables).map(([name, { port, to }]) => ({
      name,
      port,
      to: to ?? { host: MACHINE_HOST, port },
    }));
    for (const { name, port } of forwards) {
      const first = forwards.find((forward) => forward.port === port)?.name;
      if (first !== name)
        refuser(context)(`is taken by [forward.${first}]. Choose another, and set to = "HOST:PORT".`, name, 'port');
    }
    return forwards;
  });
