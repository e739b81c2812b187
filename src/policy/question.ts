import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, posix, resolve } from 'node:path';
import { UserError } from '../errors.ts';
import { closest } from '../text/spelling.ts';
import { cedar, schema } from './cedar.ts';
import { connectInput, fileInput, homePath, hostInput, type Places, urlPathInput } from './inputs.ts';
import { resolved } from './linked-paths.ts';
import { WRITES } from './names.ts';
import { EITHER_WAY, EVERYDAY, programInput, SYSTEM_FOLDER } from './programs.ts';
import type { Action, Request, RequestInputs, RunContext } from './request.ts';
import { contextOf } from './rule-set.ts';

/** A request as a person types it, to ask what the policy would say. */
export interface Question {
  action: string;
  /** What the action is on: a path, a URL, a command, a name. */
  words: readonly string[];
  /** Values for any field of `context.input` or `context.run`. */
  settings: readonly [field: string, value: string | string[]][];
}

interface Scene {
  places: Places;
  run: RunContext;
}

const LISTS = ['labels', 'people', 'held', 'args', 'writes', 'registries'];

const ALWAYS_TOLD: Record<string, Partial<RequestInputs['github:write']>> = {
  create_pull_request: { draft: false },
  close_issue: { state: 'closed', reason: 'completed' },
  add_assignees: { people: [] },
  request_reviewers: { people: [] },
};

const INPUTS: { [A in Action]: (subject: string, scene: Scene, words: readonly string[]) => RequestInputs[A] } = {
  'fs:read': (path, { places }) => fileInput(resolved(absolute(path, places)), 'read_content', places),
  'fs:write': (path, { places }) => fileInput(resolved(absolute(path, places)), 'write_content', places),
  'fs:delete': (path, { places }) => fileInput(entry(path, places), 'remove_file', places),
  'fs:move': (path, { places }) => fileInput(entry(path, places), 'rename', places),
  'net:connect': (address) => {
    const { host, port } = destination(address);
    return connectInput(host, port);
  },
  'http:request': (subject) => {
    const [, method = 'GET', url = ''] = /^(?:([a-z]+) )?(.*)$/is.exec(subject) ?? [];
    return { ...destination(url), method: method.toUpperCase(), body_bytes: 0 };
  },
  'shell:exec': program,
  'shell:spawn': (command, scene, words) => {
    const input = program(command, scene, words);
    const path = input.program.includes('/') ? absolute(input.program, scene.places) : `/usr/bin/${input.program}`;
    return { ...input, program_path: homePath(path, scene.places.home) };
  },
  'mcp:call': (subject) => {
    const [server = '', tool] = subject.split('/');
    return tool === undefined ? { server, method: 'tools/list' } : { server, method: 'tools/call', tool };
  },
  'tool:call': (tool) => ({ tool }),
  'github:write': (name, { run }) => {
    if (!WRITES.includes(name)) throw noSuch('write', name, WRITES);
    const target = name.startsWith('create_') ? 'new' : 'trigger';
    return { function: name, target, repository: run.repository, count: 0, labels: [], ...ALWAYS_TOLD[name] };
  },
  'github:approve': (approver) => ({ approver, approver_role: 'write', held: [] }),
  'git:push': (path, { places }) => ({ path: inRepository(path, places), branch: 'agent-tasks/1' }),
};

/** The requests that a question stands for, in the order in which a run decides them, and their `context.run`. */
export function readQuestion({ action: typed, words, settings }: Question, scene: Scene) {
  const actions = Object.keys(INPUTS) as Action[];
  const named = actions.find((name) => name === typed.toLowerCase());
  if (/^[“‘]/.test(typed)) throw new UserError('Use straight quotes, not curly ones.');
  if (!named) throw noSuch('action', typed, actions);
  const subject = words.join(' ');
  if (!subject.trim()) throw new UserError(`${named} needs a subject: a path, a URL, a command or a name.`);
  if (/^(fs|git):/.test(named)) refuseMistypedPath(subject, scene.places);
  const action = named.startsWith('shell:') ? (actionOfProgram(subject.trim()) ?? named) : named;
  const input = INPUTS[action](subject, scene, words);
  const run = { ...scene.run, origin: /^(fs|net|http|shell):/.test(action) ? 'shell' : 'tool' };
  for (const [field, value] of settings) apply(field, value, input, run);
  run.untrusted_input ||= run.is_fork;
  // The schema checks what the settings made of it, just below.
  const request = { action, input, origin: run.origin } as Request;
  checkFields(request, run);
  if (request.action !== 'http:request') return { requests: [request], run };
  const { host, port, declared } = request.input;
  const connect: Request = {
    action: 'net:connect',
    input: { ...connectInput(host, port), ...(declared && { declared }) },
    origin: request.origin,
  };
  return { requests: [connect, request], run };
}

function noSuch(kind: string, typed: string, names: readonly string[]): UserError {
  const meant = closest(typed, names);
  return new UserError(`"${typed}" is no ${kind}. ${meant ? `Did you mean ${meant}?` : `Use ${names.join(', ')}.`}`);
}

/** The action that a run would raise, so that no answer is about a request that is never made. */
function actionOfProgram(command: string): Action | undefined {
  const word = command.replace(/\s.*/s, '');
  if (EITHER_WAY.includes(word)) return undefined;
  return EVERYDAY.includes(word.replace(SYSTEM_FOLDER, '')) ? 'shell:exec' : 'shell:spawn';
}

function apply(name: string, value: string | string[], input: object, run: object): void {
  const field = name.toLowerCase().replace(/^(?:context\.)?(?:input\.|run\.)?/, '');
  const record = /\brun\./i.test(name) || (field in run && !(field in input)) ? run : input;
  Reflect.set(record, field, typeof value === 'string' ? fromText(field, value, Reflect.get(record, field)) : value);
}

function fromText(field: string, text: string, standard: unknown): unknown {
  if (LISTS.includes(field)) return text.split(/ *, */).filter(Boolean);
  const isText = typeof standard === 'string' || !/^(true|false|0|[1-9]\d{0,14})$/i.test(text);
  return isText ? text : JSON.parse(text.toLowerCase());
}

function checkFields(request: Request, run: RunContext): void {
  const action = { type: 'Box::Action', id: request.action };
  const answer = cedar().checkParseContext({ context: contextOf(request, run), schema: schema(), action });
  if (answer.type === 'success') return;
  throw new UserError(
    `What is set does not fit ${request.action}: ${answer.errors[0]?.message}. docs/policy.md lists its fields.`,
  );
}

function absolute(path: string, { workspace, home }: Places): string {
  return resolve(workspace, home ? path.replace(/^~(?=\/|$)/, () => home) : path);
}

/** A verdict on `"CODEOWNERS"` would be about another file than the one that is meant. */
function refuseMistypedPath(path: string, places: Places): void {
  if (!/^["'“‘].*["'”’]$|,$|\\/s.test(path) || existsSync(absolute(path, places))) return;
  throw new UserError(`There is no file ${path}. Write a path with "/" between folders, and no quotes or comma.`);
}

/** As in CODEOWNERS, a slash at the start may stand for the repository's root. */
function inRepository(path: string, places: Places): string {
  const { repo_path } = fileInput(entry(path, places), 'write_content', places);
  return (isAbsolute(path) && repo_path) || posix.normalize(path).replace(/^\//, '');
}

/** Deleting or moving a link does not follow it. */
function entry(path: string, places: Places): string {
  const full = absolute(path, places);
  return join(resolved(dirname(full)), basename(full));
}

function destination(address: string) {
  const url = URL.parse(address.includes('://') ? address : `https://${address}`);
  if (!url) throw new UserError(`"${address}" is no host or URL. Write HOST, HOST:PORT or https://HOST/PATH.`);
  const intercepted = url.protocol !== 'http:';
  const port = Number(url.port || (intercepted ? 443 : 80));
  return { host: hostInput(url.hostname), port, path: urlPathInput(url.pathname), intercepted };
}

/** A command comes as its words, or as one text that is split at spaces. */
function program(command: string, { places }: Scene, words: readonly string[]): RequestInputs['shell:exec'] {
  if (words.length === 1 && /['"|;&<>]/.test(command)) {
    throw new UserError(`No shell reads ${command}. Give one program, with each argument as a word of its own.`);
  }
  const [name = '', ...args] = words.length === 1 ? command.trim().split(/\s+/) : words;
  const everyday = name.replace(SYSTEM_FOLDER, '');
  return programInput(EVERYDAY.includes(everyday) ? everyday : name, args, places.workspace);
}
