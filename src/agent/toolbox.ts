import { hash } from 'node:crypto';
import { TextBlock, type ToolSpec } from '@strands-agents/sdk';
import * as z from 'zod';
import { messageOf } from '../errors.ts';
import type { Policy } from '../policy/policy.ts';
import { truncate } from '../text/quote.ts';
import { within } from '../text/room.ts';
import type { Progress, ToolCall } from './agent.ts';
import { parseArguments } from './arguments.ts';
import type { Intake } from './fence.ts';
import { bytesOf, imagesAmong, type ShownBlocks, showImages, textsAmong } from './images.ts';
import { type Call, UNREADABLE } from './models/reply.ts';
import type { Offloader } from './offload.ts';
import { untilStopped } from './stopping.ts';
import { isImage, type Tool, ToolFailure, type ToolResult, textOf } from './tool.ts';
import { specOf } from './tool-spec.ts';

/** In characters, with one result. */
const MAX_INSTRUCTIONS = 48_000;

export interface ToolboxOptions {
  tools: readonly Tool[];
  /** A sub-agent's toolbox refuses whatever changes something. */
  readOnly: boolean;
  policy: Policy;
  intake: Intake;
  offloader: Offloader;
  /** The repository's instructions that hold where a call worked. */
  instructionsFor?: ((call: Pick<Call, 'name' | 'input'>) => Promise<{ path: string; text: string }[]>) | undefined;
  /** Gains the text of each denial, as it is decided. */
  denials: Set<string>;
  /** A line to add to a result when a limit is near. */
  warning(): string | null;
  onProgress(progress: Progress): void;
  /** Called with the line that says what a deferred tool will do. */
  onDeferred(line: string): void;
}

/** A call's result, as the model reads it. */
export interface CallResult {
  call: Call;
  status: ToolCall['status'];
  content: ShownBlocks;
}

/** What the tool itself said, before it is shortened or fenced and a warning is added. */
export type Said = Pick<CallResult, 'call' | 'status'> & { text: string };

/** Every tool call goes through here: checked, decided, run, and its result made fit for the model. */
export class Toolbox {
  readonly #options: ToolboxOptions;

  constructor(options: ToolboxOptions) {
    this.#options = options;
  }

  /** What the model is told of the tools. */
  get specs(): ToolSpec[] {
    return this.#listed.map(specOf);
  }

  get #listed(): Tool[] {
    const { tools, readOnly } = this.#options;
    return tools.filter((tool) => !tool.unlisted && (tool.readOnly || !readOnly));
  }

  /**
   * Never throws: whatever goes wrong is an error result that the model can read. `remark` may add a line to it, and
   * `isTold` says which instructions the conversation holds already.
   */
  async call(
    call: Call,
    signal: AbortSignal,
    remark: (said: Said) => string | null,
    isTold: (text: string) => boolean,
  ): Promise<CallResult> {
    const { name, input } = call;
    if (signal.aborted) return { call, status: 'error', content: [new TextBlock(NOT_RUN)] };
    const { readOnly, denials, warning, onProgress } = this.#options;
    // Sub-agents work side by side, all within one call of the lead agent's.
    if (!readOnly) denials.clear();
    onProgress({ type: 'call', name, input });
    const failed = (error: unknown) =>
      this.#present('error', error instanceof ToolFailure ? error.output : messageOf(error), signal);
    // The last step catches a guardrail that cannot be reached: the model gets that error in place of the text.
    const { status, said, text, images } = await this.#run(name, input, signal)
      .then((result) => this.#present('success', result, signal), failed)
      .catch(failed);
    const digests = imagesAmong(images).map((image) => hash('sha256', bytesOf(image)));
    const output = [text, remark({ call, status, text: said + digests.join() }), warning()]
      .filter(Boolean)
      .join('\n\n');
    // Chat Completions joins a result's texts with nothing between them.
    const more = [...images, ...(await this.#instructions(call, isTold))];
    const content = [new TextBlock(more.length > 0 ? `${output}\n\n` : output), ...more];
    const whole = [output, ...textsAmong(more).map((each) => each.trimEnd())].join('\n\n');
    onProgress({ type: 'result', call: { name, input, status, output: whole }, denials: [...denials] });
    return { call, status, content };
  }

  /** They come with a result, since a change to the system prompt would cost the whole prompt cache. */
  async #instructions(call: Call, isTold: (text: string) => boolean): Promise<TextBlock[]> {
    const all = (await this.#options.instructionsFor?.(call)) ?? [];
    const fresh = all
      .map(({ path, text }) => ({ path, text: `${text.toWellFormed()}\n\n` }))
      .filter(({ text }) => !isTold(text));
    const given = within(MAX_INSTRUCTIONS, fresh, ({ text }) => text.length);
    const rest = fresh.filter((each) => !given.includes(each)).map(({ path }) => path);
    const named =
      rest.length > 0
        ? [`[These hold here too. Read them with read_instructions: ${truncate(rest.join(', '), 4000)}]`]
        : [];
    return [...given.map(({ text }) => text), ...named].map((text) => new TextBlock(text));
  }

  async #present(status: ToolCall['status'], result: ToolResult, signal: AbortSignal) {
    const { intake, offloader } = this.#options;
    const parts = typeof result === 'string' ? [result] : result;
    const texts = parts.flatMap((part) => (isImage(part) ? [] : [part]));
    const text = await intake.admit(await offloader.fit(intake.fromTool(texts)));
    const images = await showImages(parts.filter(isImage), intake, signal);
    // Providers refuse a blank result.
    return { status, said: texts.map(textOf).join('\n'), text: text.trim() ? text : '(no output)', images };
  }

  async #run(name: string, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    const { tools, readOnly, policy } = this.#options;
    const request = { action: 'tool:call', input: { tool: name.slice(0, 128) }, origin: 'tool' } as const;
    const refuse = (rule: string, denial: string) => {
      policy.record(request, { permitted: false, cause: 'enforcement', rule, rules: [rule], denial });
      return new Error(denial);
    };

    const tool = tools.find((candidate) => candidate.name === name);
    if (!tool) {
      const names = this.#listed.map((listed) => listed.name).join(', ');
      throw refuse('<unknown-tool>', `There is no tool named ${JSON.stringify(name)}. The tools are: ${names}.`);
    }
    const parsed = isUnreadable(input) ? null : parseArguments(tool.schema, input);
    // A refusal by the policy comes first: correcting the arguments would not help.
    if (!parsed?.success && policy.evaluate(request).permitted) {
      const why = parsed ? z.prettifyError(parsed.error) : CUT_OFF;
      throw refuse('<invalid-arguments>', `Invalid arguments for ${name}, so it did not run.\n${why}`);
    }
    if (readOnly && (!tool.readOnly || (parsed?.success && tool.changes?.(parsed.data)))) {
      throw refuse(
        '<read-only>',
        `A sub-agent only reads, so this call of ${name} did not run. Report what should change.`,
      );
    }
    const decision = policy.decide(request);
    if (!decision.permitted || !parsed?.success) throw new Error(decision.denial);
    const result = await untilStopped(() => tool.run(parsed.data, signal), signal);
    if (tool.deferred && typeof result === 'string') this.#options.onDeferred(result.replace(/\n.*/s, ''));
    return result;
  }
}

const NOT_RUN = 'The run was stopped, so this call did not run.';
const CUT_OFF =
  'They were not a whole JSON object. If your reply was cut off for its length, do this in smaller calls.';

function isUnreadable(input: unknown): boolean {
  return typeof input === 'object' && input !== null && UNREADABLE in input;
}
