import {
  type BaseModelConfig,
  type Message,
  Model,
  type ModelStreamEvent,
  type StreamOptions,
} from '@strands-agents/sdk';
import type { MeteredModel } from './models/metered.ts';
import { eventsOf } from './models/reply.ts';
import { summarise, textMessage } from './summary.ts';

/** In tokens. Every turn pays for the whole history, so it is summarised long before the largest windows fill. */
const MAX_HISTORY = 120_000;
const DEFAULT_WINDOW = 200_000;

/**
 * One conversation with a model, which to the SDK's agent is the model itself. That agent copies and serialises all
 * its messages on every turn, so it holds only the unsent ones, and those already sent are kept here. Between two
 * summaries messages are only ever added, which the prompt cache and signed thinking both need.
 */
export class Transcript extends Model {
  readonly #model: MeteredModel;
  readonly #unsent: () => Message[];
  #sent: readonly Message[];
  /** The size of what was sent, as the provider counted it; null until it has. */
  #tokens: number | null = null;
  /** The size of the first message, which no summary makes smaller. */
  #floor = 0;

  constructor(model: MeteredModel, history: readonly Message[], unsent: () => Message[]) {
    super();
    this.#model = model;
    this.#sent = history;
    this.#unsent = unsent;
  }

  get messages(): Message[] {
    return [...this.#sent, ...this.#unsent()];
  }

  getConfig(): BaseModelConfig {
    return this.#model.inner.getConfig();
  }

  updateConfig(config: BaseModelConfig): void {
    this.#model.inner.updateConfig(config);
  }

  async *stream(unsent: Message[], options: StreamOptions = {}): AsyncIterable<ModelStreamEvent> {
    const messages = [...this.#sent, ...unsent];
    const reply = await this.#model.reply(messages, options);
    const { input, cacheRead, cacheWrite } = reply.tokens;
    this.#tokens = input + cacheRead + cacheWrite || (await this.#size());
    if (messages.length === 1) this.#floor = this.#tokens;
    this.#sent = messages;
    this.#unsent().length = 0;
    yield* eventsOf(reply);
  }

  async isLong(): Promise<boolean> {
    const room = Math.min(MAX_HISTORY, 0.6 * (this.getConfig().contextWindowLimit ?? DEFAULT_WINDOW));
    return (await this.#size()) > Math.max(room, this.#floor + room / 4);
  }

  /** Replaces everything by one message, made from a summary. False if there was nothing to summarise. */
  async restart(options: StreamOptions, reopen: (summary: string) => Promise<string>): Promise<boolean> {
    const { messages } = this;
    if (messages.length === 1) return false;
    const opening = textMessage('user', await reopen(await summarise(this.#model, messages, options)));
    this.#sent = [];
    this.#tokens = null;
    this.#unsent().splice(0, Infinity, opening);
    return true;
  }

  async #size(): Promise<number> {
    return (this.#tokens ?? (await this.countTokens([...this.#sent]))) + (await this.countTokens(this.#unsent()));
  }
}
