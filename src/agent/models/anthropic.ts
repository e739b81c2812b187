import { AnthropicModel } from '@strands-agents/sdk/models/anthropic';
import { gatedFetch } from './gate.ts';
import { type Connection, type Gate, MAX_OUTPUT_TOKENS, thinkingFields } from './provider.ts';
import { type KeyedModel, keyAdvice } from './spec.ts';

export function connectAnthropic({ id, apiKey, baseUrl }: KeyedModel, gate: Gate, signal: AbortSignal): Connection {
  const model = new AnthropicModel({
    modelId: id,
    apiKey,
    maxTokens: MAX_OUTPUT_TOKENS,
    cacheConfig: { strategy: 'auto' },
    params: { ...thinkingFields(id) },
    clientConfig: { baseURL: baseUrl, authToken: null, maxRetries: 0, fetch: gatedFetch(gate, signal) },
  });
  return { model, advice: keyAdvice('ANTHROPIC') };
}
