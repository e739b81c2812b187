import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

/** The licence and notice files of every package that one of these bundled files belongs to. */
export async function licenceNotices(root: string, files: string[]): Promise<string> {
  const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const notices = await Promise.all([...folders].map((folder) => noticeOf(join(root, folder.replace(/^.*?:/, '')))));
  return [...new Set(notices)].sort().join(`\n${'-'.repeat(80)}\n`);
}

async function noticeOf(folder: string): Promise<string> {
  const { name, version, license } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file)).sort();
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), 'utf8')));
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts.map((text) => text.trim())].join('\n\n');
}
