import type { Environment } from '../../environment.ts';
import { UserError } from '../../errors.ts';
import type { Effort } from '../../formats/choices.ts';
import type { Secrets } from '../../text/secrets.ts';
import { isWebAddress } from '../../text/web-address.ts';
import { type BedrockSettings, type Provider, SILENCE_MS } from './provider.ts';

export const DEFAULT_MODEL = 'global.anthropic.claude-opus-5';

export interface ModelSpec {
  provider: 'bedrock' | 'anthropic' | 'openai' | 'script';
  id: string;
  effort?: Effort;
}

/** `vendor.model`, with a profile's prefix or a version's suffix, or an ARN. */
const BEDROCK_ID = /^(arn:aws[a-z-]*:bedrock:[\w:./-]+|[a-z0-9-]+\.[a-z][\w.-]+(:[\w.-]+)*)$/;

/** `name` is the input or flag that the text came from. */
export function parseModelSpec(name: string, text: string): ModelSpec {
  const spec = text.trim() || DEFAULT_MODEL;
  const [, prefix = '', id = ''] = /^([a-z]+):\s*(.+)$/i.exec(spec) ?? [];
  const provider = prefix.toLowerCase();
  if (provider === 'script') return { provider, id };
  if ((provider === 'anthropic' || provider === 'openai') && !/\s/.test(id)) return { provider, id };
  if (BEDROCK_ID.test(spec)) return { provider: 'bedrock', id: spec };
  throw new UserError(
    `${name} cannot be "${spec}". Give a Bedrock model id such as ${DEFAULT_MODEL}, anthropic:ID, openai:ID ` +
      'or, on the command line, script:FILE.',
  );
}

const KEYS = [
  'AWS_BEARER_TOKEN_BEDROCK',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'ANTHROPIC_API_KEY',
  'OPENAI_API_KEY',
];

/** Masks every provider's key, used or not. */
export function maskModelKeys(host: Environment, secrets: Secrets): void {
  for (const name of KEYS) secrets.add(host[name]?.trim());
}

export function bedrockToken(host: Environment): string | undefined {
  return host.AWS_BEARER_TOKEN_BEDROCK?.trim() || undefined;
}

export function bedrockProvider(settings: BedrockSettings): Provider {
  return async (gate, signal) => (await import('./bedrock.ts')).connectBedrock(settings, gate, signal);
}

/** The provider for `anthropic:ID` or `openai:ID`, with its key and address from the environment. */
export function keyedProvider(
  { provider, id, effort }: ModelSpec,
  host: Environment,
  silenceMs = SILENCE_MS,
): Provider {
  const prefix = provider.toUpperCase();
  const baseUrl = host[`${prefix}_BASE_URL`]?.trim() || undefined;
  if (baseUrl && !isWebAddress(baseUrl)) {
    throw new UserError(`${prefix}_BASE_URL must be an address that starts with https:// or http://.`);
  }
  // A compatible server of one's own often takes no key, but the SDK insists on one.
  const apiKey = host[`${prefix}_API_KEY`]?.trim() || (provider === 'openai' && baseUrl ? 'none' : '');
  if (!apiKey) throw new UserError(`The model ${provider}:${id} needs ${prefix}_API_KEY in the environment. Set it.`);
  const model = { id, effort, apiKey, baseUrl, silenceMs };
  return provider === 'anthropic'
    ? async (gate, signal) => (await import('./anthropic.ts')).connectAnthropic(model, gate, signal)
    : async (gate, signal) => (await import('./openai.ts')).connectOpenAi(model, gate, signal);
}
