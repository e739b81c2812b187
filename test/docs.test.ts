import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/machine.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const pages = globSync(['*.md', 'docs/*.md'], { cwd: ROOT });
const prose = (page) => read(page).replace(/^```[\s\S]*?^```/gm, '');

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(pages)('every link in %s leads to a file and a heading', (page) => {
  const broken = [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README lists every page', () => {
  expect(pages.filter((page) => page.startsWith('docs/') && !read('README.md').includes(`](${page})`))).toEqual([]);
});

test('each promise in docs/security.md names a test that exists', () => {
  const cited = [...read('docs/security.md').matchAll(/\| `([^`]+\.test\.ts)` \| "(.+)" \|/g)];
  expect(cited.length).toBeGreaterThan(40);
  expect(cited.filter(([, file, name]) => !read(`test/${file}`).includes(name)).map(([row]) => row)).toEqual([]);
});

test('each message in docs/troubleshooting.md is one that the product gives', () => {
  const source = globSync('src/**/*.{ts,cedar}', { cwd: ROOT }).map(read).join('\n');
  const cells = read('docs/troubleshooting.md').match(/^\| `[^|]+/gm);
  const messages = cells.flatMap((cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, message]) => message));
  expect(messages.length).toBeGreaterThan(30);
  expect(messages.filter((message) => !source.includes(message))).toEqual([]);
});
