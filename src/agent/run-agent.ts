import { configureLogging, TextBlock } from '@strands-agents/sdk';
import { messageOf } from '../errors.ts';
import { SUMMARY_FOLLOWS } from '../formats/session.ts';
import type { AgentTask, Passage } from '../formats/task.ts';
import type { Log } from '../log.ts';
import type { Policy } from '../policy/policy.ts';
import type { Secrets } from '../text/secrets.ts';
import type { AgentResult, Progress } from './agent.ts';
import { Intake } from './fence.ts';
import { type ShownBlocks, showImages, textsAmong } from './images.ts';
import { type Conversation, converse, type LoopEnd } from './loop.ts';
import { Meter } from './meter.ts';
import { modelGate } from './models/gate.ts';
import { MeteredModel } from './models/metered.ts';
import { Offloader } from './offload.ts';
import { subAgentPrompt, systemPrompt, whatIsNew, whatWasLost, wholeTask } from './prompt.ts';
import { whatWasNoted } from './session/notebooks.ts';
import { Session } from './session/session.ts';
import { stoppable } from './session/store.ts';
import type { AgentSettings } from './settings.ts';
import { type Image, type Part, partsOf, type Tool, type ToolOutput } from './tool.ts';
import { Toolbox, type ToolboxOptions } from './toolbox.ts';
import { delegateTool } from './tools/delegate.ts';
import { handoffTool } from './tools/handoff.ts';
import { notebookTool } from './tools/notebook.ts';

const RETRY_MS = 1000;
const SAY_IT_AGAIN =
  'Only your newest message is posted. When you stop again, repeat all that the maintainers should read or answer.';

export interface AgentOptions {
  task: AgentTask;
  settings: AgentSettings;
  tools: readonly Tool[];
  /** What the agent should know of the repository, its box and the policy. */
  briefing: string;
  instructionsFor?: ToolboxOptions['instructionsFor'];
  /** The images in these passages of the Task, less those whose keys are in `seen`. It adds the keys of those shown. */
  imagesOf?(passages: readonly Passage[], seen: Set<string>): Image[];
  policy: Policy;
  /** Gains the text of each denial, as it is decided. It is emptied before each of the lead agent's calls. */
  denials?: Set<string>;
  secrets: Secrets;
  log: Log;
  /** Cancels the run. */
  signal: AbortSignal;
  /**
   * Asked each time the lead agent stops by itself, with a last reply or a handoff. What it gives goes back to the
   * model, through Intake, as one user message; null ends the run.
   */
  objections?(stop: { handedOff: boolean }, signal: AbortSignal): Promise<ToolOutput | null>;
  onProgress(progress: Progress): void;
}

/** What an agent shares with its sub-agents: one model, meter, policy and taint. */
interface AgentRun {
  /** Also aborts at the time limit. */
  signal: AbortSignal;
  /** Redacts. */
  onProgress(progress: Progress): void;
  meter: Meter;
  model: MeteredModel;
  intake: Intake;
  session: Session;
  offloader: Offloader;
}

/** Runs the agent on a Task. It never throws: whatever goes wrong is an outcome with a message. */
export async function runAgent(options: AgentOptions): Promise<AgentResult> {
  const { settings, secrets, log } = options;
  const meter = new Meter(settings.limits, settings.draw);
  const notices = [...settings.notices];
  const notice = (text: string) => {
    notices.push(text);
    log.warn(text);
  };
  let prompt = '';
  let ending: LoopEnd;
  try {
    const run = await start(options, meter, notice);
    const opening = await openingOf(options.task, run);
    const images = await taskImages(options, run, run.session.seen);
    prompt = [opening, ...textsAmong(images).map((text) => text.trimEnd())].join('\n\n');
    ending = await lead(options, run, opening, images);
    run.session.close();
  } catch (error) {
    ending = { outcome: 'failed', message: messageOf(error) };
  }
  return secrets.redactIn({ outcome: ending.outcome, message: ending.message, prompt, usage: meter.usage, notices });
}

async function start(options: AgentOptions, meter: Meter, notice: (text: string) => void): Promise<AgentRun> {
  const { task, settings, policy, secrets, log } = options;
  const onProgress = (progress: Progress) => options.onProgress(secrets.redactIn(progress));
  const report = (...words: unknown[]) => log.info(`Strands SDK: ${words.map(messageOf).join(' ')}`);
  // For Chat Completions, the SDK warns of this for every image on every turn.
  const warn = (...words: unknown[]) => /moving images from tool result/.test(String(words[0])) || report(...words);
  configureLogging({ debug() {}, info() {}, warn, error: report });

  const signal = AbortSignal.any([options.signal, meter.deadline]);
  const [connection, session] = await Promise.all([
    settings.provider(modelGate(policy), signal),
    Session.open({ task, store: settings.store && stoppable(settings.store, signal), secrets, notice }),
  ]);
  if (session.untrusted) policy.markUntrusted();
  let hasRefusedImages = false;
  const model = new MeteredModel({
    connection,
    secrets,
    contextTokens: settings.limits.contextTokens,
    firstWaitMs: settings.retryMs ?? RETRY_MS,
    log,
    onImagesRefused(why) {
      if (!hasRefusedImages) notice(`The model did not take an image, and got a line of text in its place. ${why}`);
      hasRefusedImages = true;
    },
    onTokens(tokens) {
      meter.spend(tokens);
      onProgress({ type: 'usage', usage: meter.usage });
    },
  });
  const intake = new Intake(policy, secrets, connection.screen);
  return { signal, onProgress, meter, model, intake, session, offloader: new Offloader(session, secrets) };
}

async function openingOf(task: AgentTask, { session, intake }: AgentRun): Promise<string> {
  const lost = whatWasLost(task, session.lastRun, (queued) => intake.fromModel('what your last run queued', queued));
  const parts = session.history.length > 0 ? whatIsNew(task, session.seen, lost) : wholeTask(task);
  for (const { key } of task.conversation) session.seen.add(key);
  if (task.target.kind === 'repository')
    parts.push(...whatWasNoted(session.notebooks, session.untrusted, session.isKept));
  return await intake.admit(session.imported ? [session.imported, ...parts] : parts);
}

function taskImages(
  { task, imagesOf }: AgentOptions,
  { intake, signal }: AgentRun,
  seen = new Set<string>(),
): Promise<ShownBlocks> {
  return showImages(imagesOf?.([task.request, ...task.conversation], seen) ?? [], intake, signal);
}

function lead(options: AgentOptions, run: AgentRun, opening: string, images: ShownBlocks): Promise<LoopEnd> {
  const { task, settings, briefing, policy, objections } = options;
  const { session, intake, signal, onProgress } = run;
  let handoff: string | null = null;
  const own = [
    notebookTool(session.notebooks, task.target.kind === 'repository' && session.untrusted),
    handoffTool((message) => {
      handoff = message;
    }),
    delegateTool((question, number) => delegate(options, run, question, number)),
  ];
  return converse({
    ...conversationOf(run, wholeTask(task), toolboxOf(options, run, own, false), () => taskImages(options, run)),
    name: task.agent.name,
    system: systemPrompt(task, briefing, settings.limits),
    history: session.history,
    opening,
    images,
    takeHandoff() {
      const message = handoff;
      handoff = null;
      return message;
    },
    async objections(stop) {
      const objection = await objections?.(stop, signal);
      return objection ? await intake.admit([...partsOf(objection), SAY_IT_AGAIN]) : null;
    },
    onProgress,
    onTurn: (messages) => session.save(messages, policy.run.untrusted_input),
    onRefusal: () => session.dropLastTurn(),
  });
}

async function delegate(options: AgentOptions, run: AgentRun, question: string, number: number): Promise<Part> {
  const { outcome, message } = await converse({
    ...conversationOf(run, [question], toolboxOf(options, run, [], true)),
    name: 'sub-agent',
    system: subAgentPrompt(options.briefing),
    history: [],
    opening: await run.intake.admit([question]),
  });
  return run.intake.fromModel(`sub-agent ${number}${outcome === 'completed' ? '' : ', unfinished'}`, message);
}

function toolboxOf(options: AgentOptions, run: AgentRun, own: readonly Tool[], readOnly: boolean): Toolbox {
  const { tools, policy, denials = new Set(), instructionsFor } = options;
  const { intake, offloader, meter, onProgress } = run;
  return new Toolbox({
    tools: [...tools, ...own, offloader.tool],
    readOnly,
    policy,
    denials,
    intake,
    offloader,
    instructionsFor,
    warning: meter.warnings(),
    onProgress,
    onDeferred: (line) => run.session.queued.add(line),
  });
}

function conversationOf(
  { model, meter, signal, intake }: AgentRun,
  task: readonly Part[],
  toolbox: Toolbox,
  images?: () => Promise<ShownBlocks>,
) {
  const reopen = async (summary: string) => [
    new TextBlock(await intake.admit([...task, SUMMARY_FOLLOWS, intake.fromModel('your summary', summary)])),
    ...((await images?.()) ?? []),
  ];
  return { model, meter, signal, toolbox, reopen } satisfies Partial<Conversation>;
}
