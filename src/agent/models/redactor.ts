import { Message, type StreamOptions, TextBlock, ToolResultBlock, type ToolSpec } from '@strands-agents/sdk';
import type { Secrets } from '../../text/secrets.ts';

/** Every request passes here, so a text reaches the model redacted whoever put it in. */
export class Redactor {
  readonly #secrets: Secrets;
  /** A message is sent again with every turn, and must stay the same for the prompt cache. */
  readonly #redacted = new WeakMap<Message, Message>();
  readonly #tools = new WeakMap<ToolSpec[], ToolSpec[]>();

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  /** The model's own replies go back as they came, since its thinking is signed for them. */
  messages(messages: readonly Message[]): Message[] {
    return messages.map((message) => (message.role === 'user' ? this.#message(message) : message));
  }

  request({ systemPrompt, toolSpecs, ...rest }: StreamOptions): StreamOptions {
    const system =
      typeof systemPrompt === 'string'
        ? this.#secrets.redact(systemPrompt)
        : systemPrompt?.map((block) => this.#block(block));
    return {
      ...rest,
      ...(system && { systemPrompt: system }),
      ...(toolSpecs && { toolSpecs: this.#specs(toolSpecs) }),
    };
  }

  #specs(specs: ToolSpec[]): ToolSpec[] {
    const described = (key: string, value: unknown) =>
      key === 'description' && typeof value === 'string' ? this.#secrets.redact(value) : value;
    const redacted: ToolSpec[] = this.#tools.get(specs) ?? JSON.parse(JSON.stringify(specs, described));
    this.#tools.set(specs, redacted);
    return redacted;
  }

  #message(message: Message): Message {
    const known = this.#redacted.get(message);
    if (known) return known;
    const content = message.content.map((block) =>
      block.type === 'toolResultBlock'
        ? new ToolResultBlock({ ...block, content: block.content.map((part) => this.#block(part)) })
        : this.#block(block),
    );
    const redacted = new Message({ role: message.role, content });
    this.#redacted.set(message, redacted);
    return redacted;
  }

  #block<Block>(block: Block): Block | TextBlock {
    return block instanceof TextBlock ? new TextBlock(this.#secrets.redact(block.text)) : block;
  }
}
