import { posix } from 'node:path';
import { findCode } from '../../text/code.ts';
import { tokenise } from '../../text/markdown.ts';
import { blank } from '../../text/splice.ts';
import { splitFrontMatter } from './front-matter.ts';
import type { ConfigTree, TreeFile } from './tree.ts';

/** Below the root, a name in small letters is more often a page of the docs. */
const FOLDER_FILE = /^(?:(.+?)\/)??(?:(?:\.claude\/)?CLAUDE|AGENTS)\.md$/i;
const DOCS_PAGE = /\/(agents|claude)\.md$/;
const COPILOT_FILE = /^\.github\/copilot-instructions\.md$/i;
const GLOB_FILE = /^\.github\/instructions\/.*\.instructions\.md$|^\.claude\/rules\/.*\.md$/i;
const SKILL_FOLDERS = ['.agents/skills', '.github/skills', '.claude/skills'];
const SKILL_FILE = /\/SKILL\.md$/i;
const IMPORT = /(?<!\S)@([^\s@]+\.md)(?![\w/])/gi;

const MAX_FILES = 1000;
const MAX_IMPORT_DEPTH = 5;

/** Where a text holds: in a folder, which is empty for the root, or on the files that match a glob. */
export type GuideScope = { folder: string } | { glob: string };

/** One text of instructions, and every file that has it. With no scope, it is only listed. */
export interface Guide {
  paths: string[];
  text: string;
  scopes: GuideScope[];
  description: string;
}

export interface Skill {
  /** Of its SKILL.md. */
  path: string;
  name: string;
  description: string;
}

interface FoundInstructions {
  guides: Guide[];
  skills: Skill[];
  notices: string[];
}

export async function findInstructions(tree: ConfigTree, agent: string): Promise<FoundInstructions> {
  const notices: string[] = [];
  const read = async (paths: readonly string[]) => {
    if (paths.length > MAX_FILES) notices.push(`Of ${paths.length} instruction files, ${MAX_FILES} were read.`);
    const files = await tree.read(paths.slice(0, MAX_FILES));
    notices.push(...files.flatMap(noticeOf));
    return files.filter((file) => 'text' in file);
  };

  const guides = new Map<string, Guide>();
  const add = (path: string, text: string, scopes: readonly GuideScope[], description = '') => {
    const guide = guides.get(text) ?? { paths: [], text, scopes: [], description };
    if (!guide.paths.includes(path)) guide.paths.push(path);
    guide.scopes.push(...scopes);
    if (text) guides.set(text, guide);
  };

  const paths = [...tree.paths].filter((path) => !/(^|\/)node_modules\//.test(path));
  const ofFolders = paths.filter((path) => folderOf(path) !== null).sort(outermostFirst);
  let files = (await read(ofFolders)).map((file) => ({ ...file, folder: folderOf(file.path) ?? '' }));
  for (let depth = 0; files.length > 0; depth++) {
    // A CLAUDE.md is often nothing but `@AGENTS.md`.
    for (const { path, text, folder } of files) add(path, text.replace(IMPORT, '').trim() && text, [{ folder }]);
    const wanted = files.flatMap(({ folder, ...file }) => importsOf(file).map((path) => ({ path, folder })));
    const imported = depth < MAX_IMPORT_DEPTH ? await read([...new Set(wanted.map(({ path }) => path))]) : [];
    const texts = new Map(imported.map(({ path, text }) => [path, text]));
    const distinct = new Map(wanted.map((each) => [`${each.folder}\0${each.path}`, each])).values();
    files = [...distinct].flatMap((each) =>
      texts.has(each.path) ? { ...each, text: texts.get(each.path) ?? '' } : [],
    );
  }

  for (const { path, text } of await read(paths.filter((each) => GLOB_FILE.test(each)))) {
    const { values, body } = splitFrontMatter(text);
    const role = agent === 'reviewer' ? /code-review/ : /(coding|cloud)-agent/;
    if (values('excludeAgent').some((name) => role.test(name))) continue;
    const scopes = [...values('applyTo'), ...values('paths')].flatMap(globsIn).map(scopeOf);
    add(
      path,
      body,
      scopes.length === 0 && path.startsWith('.claude') ? [{ folder: '' }] : scopes,
      values('description')[0],
    );
  }

  // One agent's folder of skills, or a skill in it, is often a link to another's.
  const entries = await tree.below(SKILL_FOLDERS);
  const linked = entries
    .filter((path) => SKILL_FOLDERS.includes(posix.dirname(path)))
    .map((path) => `${path}/SKILL.md`);
  const skills = new Map<string, Skill>();
  for (const { path, text } of await read([...entries.filter((each) => SKILL_FILE.test(each)), ...linked])) {
    const { values, body } = splitFrontMatter(text);
    const name = values('name')[0] ?? posix.basename(posix.dirname(path));
    if (!body || skills.has(name) || /^true$/i.test(values('disable-model-invocation')[0] ?? '')) continue;
    skills.set(name, { path, name, description: values('description').join(' ') });
  }
  return { guides: [...guides.values()], skills: [...skills.values()], notices: [...new Set(notices)] };
}

/** The folder that this file gives instructions for, or null. */
function folderOf(path: string): string | null {
  if (COPILOT_FILE.test(path)) return '';
  const match = DOCS_PAGE.test(path) ? null : FOLDER_FILE.exec(path);
  return match && (match[1] ?? '');
}

function outermostFirst(one: string, other: string): number {
  const rank = (path: string) =>
    `/${folderOf(path)}/`.replace('//', '/').split('/').length * 2 + Number(path[0] === '.');
  return rank(one) - rank(other);
}

function importsOf({ path, text }: { path: string; text: string }): string[] {
  if (text.search(IMPORT) < 0) return [];
  const prose = blank(text, findCode(text, tokenise(text)).code);
  return [...prose.matchAll(IMPORT)].map(([, target = '']) => posix.join(posix.dirname(path), target));
}

/** Commas part globs, except within braces. */
function globsIn(list: string): string[] {
  return (list.match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
    .map((glob) => glob.replace(/^[\s"'“‘]*(?:\.?\/)?|[\s"'”’]*$/g, '').replaceAll('\\', '/'))
    .filter(Boolean);
}

function scopeOf(glob: string): GuideScope {
  return /^(\*\*\/)?\*\*?$/.test(glob) ? { folder: '' } : { glob };
}

/** Whoever hid a folder meant its instructions too, and need not hear of that on every run. */
function noticeOf(file: TreeFile): string[] {
  if ('text' in file || (file.isHidden && folderOf(file.path) !== '')) return [];
  return [`The agent was not given ${file.path}. ${file.withheld}`];
}
