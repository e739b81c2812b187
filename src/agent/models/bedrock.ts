import {
  ApplyGuardrailCommand,
  BedrockRuntimeClient,
  type BedrockRuntimeClientConfig,
} from '@aws-sdk/client-bedrock-runtime';
import { NodeHttp2Handler } from '@smithy/node-http-handler';
import { BedrockModel } from '@strands-agents/sdk';
import { type Guardrail, withoutAccounts } from '../../aws/names.ts';
import type { Credentials } from '../../aws/role.ts';
import { messageOf, statusOf } from '../../errors.ts';
import type { Screen } from '../fence.ts';
import { type Connection, type Gate, MAX_OUTPUT_TOKENS, thinkingFields } from './provider.ts';

/** How long a stream may be silent. A model sends nothing while it thinks. */
const SILENCE_MS = 600_000;
/** In characters: 25 text units, so that one request stays within a small quota. */
const SCREEN_CHUNK = 25_000;

export interface BedrockSettings {
  id: string;
  region: string;
  bearerToken: string | undefined;
  /** With neither this nor a token, the AWS SDK looks for the user's own credentials. */
  credentials: Credentials | undefined;
  guardrail: Guardrail | undefined;
}

class GatedHandler extends NodeHttp2Handler {
  readonly #gate: Gate;

  constructor(gate: Gate) {
    super({ requestTimeout: SILENCE_MS, disableConcurrentStreams: true });
    this.#gate = gate;
  }

  override async handle(...[request, options]: Parameters<NodeHttp2Handler['handle']>) {
    const url = new URL(`${request.protocol}//${request.hostname}:${request.port ?? ''}${request.path}`);
    this.#gate({ url, method: request.method, bodyBytes: Number(request.headers['content-length'] ?? 0) });
    return await super.handle(request, options);
  }
}

export function connectBedrock(settings: BedrockSettings, gate: Gate, signal: AbortSignal): Connection {
  const { id, region, bearerToken, credentials, guardrail } = settings;
  const client: BedrockRuntimeClientConfig = {
    region,
    requestHandler: new GatedHandler(gate),
    authSchemePreference: [bearerToken ? 'httpBearerAuth' : 'sigv4'],
    ...(bearerToken ? { token: { token: bearerToken } } : credentials && { credentials }),
  };
  const thinking = thinkingFields(id);
  const model = new BedrockModel({
    modelId: id,
    clientConfig: { ...client, maxAttempts: 1 },
    ...(/claude-(?!3-(5|haiku|sonnet|opus))/.test(id) && {
      maxTokens: MAX_OUTPUT_TOKENS,
      cacheConfig: { strategy: 'auto' },
    }),
    ...(thinking && { additionalRequestFields: thinking }),
    ...(guardrail && {
      guardrailConfig: {
        guardrailIdentifier: guardrail.id,
        guardrailVersion: guardrail.version,
        streamProcessingMode: 'sync',
      },
    }),
  });
  return {
    model,
    ...(guardrail && { screen: guardrailScreen(new BedrockRuntimeClient(client), guardrail, signal) }),
    advice: (error) => advice(error, settings),
  };
}

function advice(error: Error, { region, bearerToken }: BedrockSettings): string | undefined {
  if (error.name === 'CredentialsProviderError') {
    return 'Sign in to AWS, set AWS_BEARER_TOKEN_BEDROCK, or choose another model, such as anthropic:ID.';
  }
  if (statusOf(error) === 403) {
    const who = bearerToken ? 'AWS_BEARER_TOKEN_BEDROCK is valid and' : 'the AWS role';
    return `Check that ${who} allows bedrock:InvokeModelWithResponseStream on this model in ${region}.`;
  }
  if (statusOf(error) === 404 || /model identifier|on-demand throughput/.test(error.message)) {
    return `Check the model's id, and that ${region} offers it. Most models need an inference profile, such as global.ID.`;
  }
  return undefined;
}

/** Converse's own guardrail skips tool results, so untrusted text is put to it separately. */
function guardrailScreen(client: BedrockRuntimeClient, guardrail: Guardrail, abortSignal: AbortSignal): Screen {
  const apply = async (text: string) => {
    const command = new ApplyGuardrailCommand({
      guardrailIdentifier: guardrail.id,
      guardrailVersion: guardrail.version,
      source: 'INPUT',
      content: [{ text: { text: text.toWellFormed() } }],
    });
    const { action, outputs = [] } = await client.send(command, { abortSignal });
    return action === 'NONE' ? text : `[The guardrail intervened.] ${outputs.map((output) => output.text).join('\n')}`;
  };
  return async (text) => {
    try {
      let allowed = '';
      for (let start = 0; start < text.length; start += SCREEN_CHUNK) {
        const chunk = text.slice(start, start + SCREEN_CHUNK);
        allowed += chunk.trim() ? await apply(chunk) : chunk;
      }
      return allowed;
    } catch (error) {
      throw new Error(
        `The guardrail could not check untrusted text, so the model was not given it: ${withoutAccounts(messageOf(error))} ` +
          'Check guardrail_id and guardrail_version, and that the role allows bedrock:ApplyGuardrail.',
      );
    }
  };
}
