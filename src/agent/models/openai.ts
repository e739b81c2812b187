import { OpenAIModel } from '@strands-agents/sdk/models/openai';
import { gatedFetch } from './gate.ts';
import type { Connection, Gate } from './provider.ts';
import { type KeyedModel, keyAdvice } from './spec.ts';

export function connectOpenAi({ id, apiKey, baseUrl }: KeyedModel, gate: Gate, signal: AbortSignal): Connection {
  const model = new OpenAIModel({
    // Chat Completions is the API that compatible servers have.
    api: 'chat',
    modelId: id,
    apiKey,
    clientConfig: { baseURL: baseUrl, maxRetries: 0, fetch: gatedFetch(gate, signal) },
  });
  return { model, inputIncludesCache: true, advice: keyAdvice('OPENAI') };
}
