import { randomUUID } from 'node:crypto';
import { type BaseModelConfig, Model, type ModelStreamEvent } from '@strands-agents/sdk';
import { NO_TOKENS } from '../budget.ts';
import { type Block, eventsOf } from './reply.ts';
import type { Script } from './script-file.ts';

/** Replays the model's side of a conversation, one turn a call. It uses no tokens and no network. */
export class ScriptModel extends Model {
  readonly #turns: Iterator<Script[number], undefined>;
  #config: BaseModelConfig = { modelId: 'script' };

  constructor(script: Script) {
    super();
    this.#turns = script.values();
  }

  getConfig(): BaseModelConfig {
    return this.#config;
  }

  updateConfig(config: BaseModelConfig): void {
    this.#config = { ...this.#config, ...config };
  }

  async *stream(): AsyncIterable<ModelStreamEvent> {
    const { text = '', tools = [] } = this.#turns.next().value ?? { text: 'The script has no more turns.' };
    const calls = tools.map(
      ({ name, input }): Block => ({
        tool: { name, toolUseId: randomUUID() },
        deltas: [{ type: 'toolUseInputDelta', input: JSON.stringify(input) }],
      }),
    );
    yield* eventsOf({
      blocks: [{ deltas: [{ type: 'textDelta', text }] }, ...calls],
      stop: 'endTurn',
      tokens: NO_TOKENS,
    });
  }
}
