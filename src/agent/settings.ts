import * as z from 'zod';
import { DEFAULT_REGION } from '../aws/names.ts';
import type { Environment } from '../environment.ts';
import { UserError } from '../errors.ts';
import type { Choices } from '../formats/choices.ts';
import type { Secrets } from '../text/secrets.ts';
import { effortNotices, parseEffort } from './choices.ts';
import {
  DEFAULT_LIMITS,
  type Limits,
  PRICES_FORM,
  parseMinutes,
  parsePrices,
  positiveNumber,
  wholeNumber,
} from './limits.ts';
import type { Draw } from './meter.ts';
import type { Provider } from './models/provider.ts';
import { readScript } from './models/script-file.ts';
import {
  bedrockProvider,
  bedrockToken,
  DEFAULT_MODEL,
  keyedProvider,
  type ModelSpec,
  maskModelKeys,
  parseModelSpec,
} from './models/spec.ts';
import { folderStore, type Store } from './session/store.ts';

const NO_PRICES = "A local run knows no prices, so the agent's max_cost_usd did not bound it.";

/** All checked already: nothing here can turn out to be mistyped once the agent runs. */
export interface AgentSettings {
  provider: Provider;
  limits: Limits;
  /** Only for a run that has a daily budget of tokens or dollars. */
  draw?: Draw | undefined;
  /** Where sessions are kept, or null for a run with no memory. */
  store: Store | null;
  /** What the maintainer should know about these settings. */
  notices: readonly string[];
  /** The wait before a model call's first retry. */
  retryMs?: number;
}

/** One setting as people type it, or undefined. A mistake throws a UserError that starts with `name`. */
export function typed<T>(name: string, parse: (name: string, text: string) => T) {
  return z
    .string()
    .optional()
    .transform((text) => (text === undefined ? undefined : parse(name, text)));
}

/** The model and its limits, keyed as the runner's inputs are. `nameOf` says what the user calls each. */
export function modelSettings(nameOf = (key: string) => key) {
  return z
    .object({
      effort: typed(nameOf('effort'), parseEffort),
      model: typed(nameOf('model'), parseModelSpec),
      max_turns: typed(nameOf('max_turns'), wholeNumber),
      timeout_minutes: typed(nameOf('timeout_minutes'), parseMinutes),
      max_total_tokens: typed(nameOf('max_total_tokens'), wholeNumber),
      max_cost_usd: typed(nameOf('max_cost_usd'), positiveNumber),
      model_prices: typed(nameOf('model_prices'), parsePrices),
      context_tokens: typed(nameOf('context_tokens'), wholeNumber),
    })
    .transform(({ model, effort, ...given }): { model: ModelSpec; limits: Limits } => {
      if (given.max_cost_usd && !given.model_prices) {
        throw new UserError(`max_cost_usd needs model_prices. ${PRICES_FORM}`);
      }
      return {
        model: { ...(model ?? { provider: 'bedrock', id: DEFAULT_MODEL }), ...(effort && { effort }) },
        limits: {
          turns: given.max_turns ?? DEFAULT_LIMITS.turns,
          minutes: given.timeout_minutes ?? DEFAULT_LIMITS.minutes,
          tokens: given.max_total_tokens ?? DEFAULT_LIMITS.tokens,
          costUsd: given.max_cost_usd ?? null,
          prices: given.model_prices ?? null,
          contextTokens: given.context_tokens,
        },
      };
    });
}

interface CommandLineOptions {
  model?: string | undefined;
  effort?: string | undefined;
  maxTurns?: string | number | undefined;
  contextTokens?: string | undefined;
  /** The agent file's. With no workflow to bound them, they hold wherever no flag is given. */
  choices?: Choices | undefined;
  /** The folder for sessions. Without one, nothing is kept. */
  sessionDir?: string | null | undefined;
  host: Environment;
  secrets: Secrets;
}

/** The settings of a run from the command line. */
export async function localSettings(options: CommandLineOptions): Promise<AgentSettings> {
  const { choices = {}, sessionDir, host, secrets } = options;
  maskModelKeys(host, secrets);
  const { model, limits } = modelSettings((key) => `--${key.replaceAll('_', '-')}`).parse({
    model: options.model ?? choices.model,
    effort: options.effort ?? choices.effort,
    max_turns: (options.maxTurns ?? choices.max_turns)?.toString(),
    timeout_minutes: choices.timeout_minutes?.toString(),
    max_total_tokens: choices.max_total_tokens?.toString(),
    context_tokens: (options.contextTokens ?? choices.context_tokens)?.toString(),
  });
  return {
    provider: await localProvider(model, host),
    limits,
    store: sessionDir ? folderStore(sessionDir) : null,
    notices: [...effortNotices(model), ...(choices.max_cost_usd ? [NO_PRICES] : [])],
  };
}

async function localProvider(spec: ModelSpec, host: Environment): Promise<Provider> {
  if (spec.provider === 'script') {
    const script = await readScript(spec.id);
    return async () => ({ model: new (await import('./models/script.ts')).ScriptModel(script) });
  }
  if (spec.provider !== 'bedrock') return keyedProvider(spec, host);
  return bedrockProvider({
    id: spec.id,
    effort: spec.effort,
    region: host.AWS_REGION || host.AWS_DEFAULT_REGION || DEFAULT_REGION,
    bearerToken: bedrockToken(host),
    credentials: undefined,
    guardrail: undefined,
  });
}
