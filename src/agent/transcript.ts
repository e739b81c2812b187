import { Message, TextBlock, ToolResultBlock } from '@strands-agents/sdk';
import { PAUSE } from '../formats/session.ts';
import { blocksIn, imagesIn, type ShownBlocks, textsAmong, withoutImages } from './images.ts';
import type { Tokens } from './meter.ts';
import type { MeteredModel } from './models/metered.ts';
import type { CallResult } from './toolbox.ts';

/** In tokens. Every turn pays for the whole history, so it is summarised long before the largest windows fill. */
const MAX_HISTORY = 120_000;

/** Bedrock takes no more images in a request. Several go at a time, because each removal costs the prompt cache. */
const MAX_IMAGES = 20;
const IMAGES_KEPT = 14;
const DROPPED = '[The image was removed to make room for newer ones. Look at it again if you need it.]';

export function textMessage(role: Message['role'], text: string): Message {
  return new Message({ role, content: [new TextBlock(text)] });
}

/**
 * One conversation's messages, and their size. Until it is summarised or loses its old images, messages are only ever
 * added, which the prompt cache and signed thinking both need.
 */
export class Transcript {
  readonly #model: MeteredModel;
  #messages: Message[];
  /** How many messages the provider has counted, and what they came to. */
  #counted = { messages: 0, tokens: 0 };
  /** The size of the first message, which no summary makes smaller. */
  #floor = 0;

  constructor(model: MeteredModel, history: readonly Message[]) {
    this.#model = model;
    this.#messages = [...history];
  }

  get messages(): Message[] {
    return [...this.#messages];
  }

  /** The model's last reply, if there is one, and what came after it. */
  get unanswered(): Message[] {
    return this.#messages.slice(this.#counted.messages || -1);
  }

  add(reply: Message): void {
    this.#messages.push(reply);
  }

  answer(results: readonly CallResult[]): void {
    const content = results.map(
      ({ call, status, content }) => new ToolResultBlock({ toolUseId: call.id, status, content }),
    );
    this.#messages.push(new Message({ role: 'user', content }));
  }

  tell(text: string, images: ShownBlocks = []): void {
    if (this.#messages.at(-1)?.role === 'user') this.#messages.push(textMessage('assistant', PAUSE));
    this.#messages.push(new Message({ role: 'user', content: [new TextBlock(text), ...images] }));
  }

  /** Whether this very text stands by itself somewhere, and not within somebody's longer one. */
  holds(text: string): boolean {
    return textsAmong(blocksIn(this.#messages)).includes(text);
  }

  /** Past the limit, the oldest images go, except the task's. So does the thinking, which was signed for them. */
  limitImages(): void {
    const { length } = imagesIn(this.#messages);
    if (length <= MAX_IMAGES) return;
    const dropped = new Set(imagesIn(this.#messages.slice(1)).slice(0, length - IMAGES_KEPT));
    this.#messages = this.#messages.map((message) => {
      const { role, content } = withoutImages(message, (image) => (dropped.has(image) ? DROPPED : undefined));
      const kept = content.filter(({ type }) => type !== 'reasoningBlock');
      return kept.length > 0 ? new Message({ role, content: kept }) : textMessage(role, PAUSE);
    });
  }

  /** Replaces everything by one message. */
  restart(opening: ShownBlocks): void {
    this.#messages = [new Message({ role: 'user', content: opening })];
    this.#counted = { messages: 0, tokens: 0 };
  }

  /** Takes what a request with all the messages so far was counted as. */
  async measured({ input, cacheRead, cacheWrite }: Tokens): Promise<void> {
    const tokens = input + cacheRead + cacheWrite || (await this.#size());
    this.#counted = { messages: this.#messages.length, tokens };
    if (this.#messages.length === 1) this.#floor = tokens;
  }

  async isLong(): Promise<boolean> {
    const room = Math.min(MAX_HISTORY, 0.6 * this.#model.contextTokens);
    return (await this.#size()) > Math.max(room, this.#floor + room / 4);
  }

  async #size(): Promise<number> {
    return this.#counted.tokens + (await this.#model.estimate(this.#messages.slice(this.#counted.messages)));
  }
}
