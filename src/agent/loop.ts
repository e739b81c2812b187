import {
  AfterModelCallEvent,
  AfterToolsEvent,
  Agent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  ContextWindowOverflowError,
  type Message,
  type MessageData,
  NullConversationManager,
  Tool as SdkTool,
  TextBlock,
  type ToolContext,
  ToolResultBlock,
  type ToolSpec,
  type ToolStreamGenerator,
} from '@strands-agents/sdk';
import * as z from 'zod';
import { messageOf } from '../errors.ts';
import type { AgentResult } from './agent.ts';
import type { Budget } from './budget.ts';
import type { MeteredModel } from './models/metered.ts';
import { NO_REPLY } from './models/reply.ts';
import { summarise, textMessage } from './summary.ts';
import type { Tool } from './tool.ts';
import type { Toolbox } from './toolbox.ts';

/** In tokens. Every turn pays for the whole history, so it is summarised long before the largest windows fill. */
const MAX_HISTORY = 120_000;
const DEFAULT_WINDOW = 200_000;

const CUT_OFF = 'Your reply was cut off or malformed. Go on, in smaller steps.';

export interface Conversation {
  name: string;
  model: MeteredModel;
  system: string;
  history: readonly MessageData[];
  opening: string;
  toolbox: Toolbox;
  budget: Budget;
  signal: AbortSignal;
  /** The one message that replaces the history: the task again, and this summary. */
  reopen(summary: string): Promise<string>;
  /** The message of a handoff, once there has been one. */
  handoff?(): string | null;
  onText?(text: string): void;
  /** Called with the history after each whole turn. */
  onTurn?(messages: readonly Message[]): Promise<void>;
}

export type Ending = Pick<AgentResult, 'outcome' | 'message'>;

/** Runs one agent, or one sub-agent, to its end. It never throws. */
export async function converse(conversation: Conversation): Promise<Ending> {
  const { name, model, system, history, opening, toolbox, budget, signal, handoff, onText, onTurn } = conversation;
  const agent = new Agent({
    name,
    model,
    systemPrompt: system,
    messages: [...history],
    tools: toolbox.listed.map((tool) => new ToolboxTool(toolbox, specOf(tool))),
    toolExecutor: 'sequential',
    // The SDK's default window slides, which forgets the task and defeats the prompt cache.
    conversationManager: new NullConversationManager(),
    retryStrategy: null,
    printer: false,
  });
  const compactor = new Compactor(agent, conversation);
  let limit: string | null = null;
  let lastWords = '';
  let answered = false;

  agent.addHook(BeforeModelCallEvent, async (event) => {
    if (answered) await onTurn?.(agent.messages);
    if (!budget.reached()) await compactor.compactIfLong(event.projectedInputTokens ?? 0);
    limit = budget.reached();
    if (limit) event.cancel = limit;
    else budget.takeTurn();
  });
  agent.addHook(AfterModelCallEvent, async (event) => {
    if (event.error instanceof ContextWindowOverflowError) event.retry = await compactor.compactAfterOverflow();
    if (!event.stopData || limit) return;
    answered = true;
    const text = event.stopData.message.content
      .flatMap((block) => (block.type === 'textBlock' ? block.text : []))
      .join('\n');
    if (!text.trim() || text === NO_REPLY) return;
    lastWords = text;
    onText?.(text);
  });
  // Unknown and unlisted names go to the toolbox too, which answers and logs them.
  agent.addHook(BeforeToolCallEvent, (event) => {
    event.selectedTool = event.tool ?? new ToolboxTool(toolbox, { name: event.toolUse.name, description: '' });
  });
  agent.addHook(AfterToolsEvent, (event) => {
    event.endTurn = handoff?.() ?? false;
  });

  const unfinished = (outcome: Ending['outcome'], why: string) => ({
    outcome,
    message: lastWords ? `${why}\n\nThe agent last said: ${lastWords}` : why,
  });
  let stop = '';
  let failure: string | null = null;
  try {
    for (let prompt = opening; stop === '' || stop === 'cutOff'; prompt = CUT_OFF) {
      ({ stopReason: stop } = await agent.invoke(prompt, { cancelSignal: signal }));
    }
  } catch (error) {
    failure = error instanceof ContextWindowOverflowError ? `${TOO_LARGE} ${error.message}` : messageOf(error);
  }
  // What a guardrail or the model refused is not kept: it would be refused again on every later run.
  if (stop === 'blocked') return unfinished('failed', 'The guardrail stopped the run.');
  if (stop === 'contentFiltered' || stop === 'refusal') return unfinished('failed', 'The model refused to go on.');
  if (answered) await onTurn?.(agent.messages);

  const handedOff = handoff?.();
  if (handedOff) return { outcome: 'handed_off', message: handedOff };
  if (stop === 'endTurn' && !limit) return { outcome: 'completed', message: lastWords };
  limit ??= budget.deadline.aborted ? budget.reached() : null;
  if (limit) return unfinished('limit_reached', limit);
  return unfinished('failed', signal.aborted || !failure ? 'The run was cancelled.' : failure);
}

const TOO_LARGE = "The task alone does not fit the model's context window. Choose a model with a larger one.";

/** Replaces the history by the task and a summary. Between two summaries, messages are only ever added. */
class Compactor {
  readonly #agent: Agent;
  readonly #conversation: Conversation;
  readonly #room: number;
  /** The size right after the last summary, once known. A large task must not be summarised on every turn. */
  #floor: number | null = 0;

  constructor(agent: Agent, conversation: Conversation) {
    this.#agent = agent;
    this.#conversation = conversation;
    this.#room = Math.min(MAX_HISTORY, 0.6 * (conversation.model.getConfig().contextWindowLimit ?? DEFAULT_WINDOW));
  }

  async compactIfLong(tokens: number): Promise<void> {
    if (this.#floor === null || this.#agent.messages.length === 1) this.#floor = tokens;
    if (tokens > Math.max(this.#room, this.#floor + this.#room / 4)) await this.#compact();
  }

  /** False if there is nothing left to summarise. */
  async compactAfterOverflow(): Promise<boolean> {
    if (this.#agent.messages.length === 1) return false;
    await this.#compact();
    return true;
  }

  async #compact(): Promise<void> {
    const { model, system, signal, reopen } = this.#conversation;
    const { messages, tools } = this.#agent;
    const options = { systemPrompt: system, toolSpecs: tools.map((tool) => tool.toolSpec), cancelSignal: signal };
    const opening = await reopen(await summarise(model, messages, options));
    messages.splice(0, messages.length, textMessage('user', opening));
    this.#floor = null;
  }
}

function specOf({ name, description, schema, jsonSchema }: Tool): ToolSpec {
  const { $schema: _, ...inputSchema } = jsonSchema ?? z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return { name, description: description || name, inputSchema: inputSchema as NonNullable<ToolSpec['inputSchema']> };
}

class ToolboxTool extends SdkTool {
  readonly name: string;
  readonly description: string;
  readonly toolSpec: ToolSpec;
  readonly #toolbox: Toolbox;

  constructor(toolbox: Toolbox, spec: ToolSpec) {
    super();
    this.name = spec.name;
    this.description = spec.description;
    this.toolSpec = spec;
    this.#toolbox = toolbox;
  }

  // biome-ignore lint/correctness/useYield: the SDK takes a generator, and there is nothing to stream
  async *stream({ toolUse: { name, toolUseId, input }, cancelSignal }: ToolContext): ToolStreamGenerator {
    const { status, output } = await this.#toolbox.call(name, input, cancelSignal);
    return new ToolResultBlock({ toolUseId, status, content: [new TextBlock(output)] });
  }
}
