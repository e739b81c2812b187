import {
  AfterModelCallEvent,
  AfterToolsEvent,
  Agent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  ContextWindowOverflowError,
  Message,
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
import type { Tool } from './tool.ts';
import type { Toolbox } from './toolbox.ts';
import { Transcript } from './transcript.ts';

const CUT_OFF = 'Your reply was cut off or malformed. Go on, in smaller steps.';
const TOO_LARGE = "The task alone does not fit the model's context window. Choose a model with a larger one.";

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
  const { name, model, system, history, opening, toolbox, budget, signal, reopen, handoff, onText, onTurn } =
    conversation;
  const toolSpecs = toolbox.listed.map(specOf);
  const transcript = new Transcript(model, history.map(Message.fromMessageData), () => agent.messages);
  const agent: Agent = new Agent({
    name,
    model: transcript,
    systemPrompt: system,
    tools: toolSpecs.map((spec) => new ToolboxTool(toolbox, spec)),
    toolExecutor: 'sequential',
    // The SDK's default window slides, which forgets the task and defeats the prompt cache.
    conversationManager: new NullConversationManager(),
    retryStrategy: null,
    printer: false,
  });
  const summarise = () => transcript.restart({ systemPrompt: system, toolSpecs, cancelSignal: signal }, reopen);
  let limit: string | null = null;
  let lastWords = '';
  let answered = false;
  let retrying = false;

  agent.addHook(BeforeModelCallEvent, async (event) => {
    if (answered) await onTurn?.(transcript.messages);
    if (!budget.reached() && (await transcript.isLong())) await summarise();
    limit = retrying ? null : budget.reached();
    if (limit) event.cancel = limit;
    else if (!retrying) budget.takeTurn();
  });
  agent.addHook(AfterModelCallEvent, async (event) => {
    retrying = event.error instanceof ContextWindowOverflowError && (await summarise());
    event.retry = retrying;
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
  if (answered) await onTurn?.(transcript.messages);

  const handedOff = handoff?.();
  if (handedOff) return { outcome: 'handed_off', message: handedOff };
  if (stop === 'endTurn' && !limit) return { outcome: 'completed', message: lastWords };
  limit ??= budget.deadline.aborted ? budget.reached() : null;
  if (limit) return unfinished('limit_reached', limit);
  return unfinished('failed', signal.aborted || !failure ? 'The run was cancelled.' : failure);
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
