import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { assetPath } from '../assets.ts';
import { UserError } from '../errors.ts';
import type { GitHubReader } from '../github/reader.ts';
import { AGENT_FILE, type Agent, parseAgentFile } from './agent-file.ts';
import { CONFIG_FOLDER, listConfigFolder } from './config-folder.ts';

export const AGENTS_FOLDER = `${CONFIG_FOLDER}/agents`;

/** Each file is a request to GitHub on every command. */
const MAX_AGENT_FILES = 50;

/** The built-in agents and the repository's own at a commit, by name. */
export async function loadAgents(github: Pick<GitHubReader, 'file' | 'folder'>, commit: string): Promise<Agent[]> {
  const [builtIn, files] = await Promise.all([builtInAgents(), agentFiles(github, commit)]);
  const own = files.map(({ text, path }) => parseAgentFile(text, path, builtIn));
  const agents = [...builtIn.filter(({ name }) => !own.some((agent) => agent.name === name)), ...own];
  for (const [index, agent] of agents.entries()) {
    for (const earlier of agents.slice(0, index)) refuseClash(agent, earlier);
  }
  return agents.sort((a, b) => a.name.localeCompare(b.name));
}

export async function builtInAgents(): Promise<Agent[]> {
  const folder = assetPath('sops');
  const names = (await readdir(folder)).filter((name) => AGENT_FILE.test(name));
  return Promise.all(names.map(async (name) => parseAgentFile(await readFile(join(folder, name), 'utf8'), name)));
}

async function agentFiles(github: Pick<GitHubReader, 'file' | 'folder'>, commit: string) {
  if (!(await listConfigFolder(github, commit)).includes('agents')) return [];
  const names = (await github.folder(commit, AGENTS_FOLDER)).filter((name) => AGENT_FILE.test(name));
  if (names.length > MAX_AGENT_FILES) {
    throw new UserError(`${AGENTS_FOLDER} holds ${names.length} agents. Keep at most ${MAX_AGENT_FILES}.`);
  }
  const paths = names.map((name) => `${AGENTS_FOLDER}/${name}`);
  return Promise.all(paths.map(async (path) => ({ path, text: (await github.file(commit, path)) ?? '' })));
}

function refuseClash({ name, keywords, keywordsAt }: Agent, other: Agent): void {
  if (name === other.name) {
    throw new UserError(`${keywordsAt}: two files define the agent ${name}, in different letter case. Remove one.`);
  }
  const shared = keywords.find((keyword) => other.keywords.includes(keyword));
  if (!shared) return;
  throw new UserError(
    `${keywordsAt}: the keyword "${shared}" already starts the agent ${other.name}. ` +
      `Choose another, or name this file ${other.name}.sop.md to replace that agent.`,
  );
}
