import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/machine.ts';

/** Each stage, and the other stages that it may import. */
const STAGES = {
  authorize: [],
  // An agent's file is read as the runner's inputs are.
  task: ['agent', 'budget'],
  agent: [],
  budget: ['agent'],
  run: ['agent', 'task'],
  // It derives the Task again, and concludes /strands doctor.
  finalize: ['task', 'onboard'],
  onboard: ['authorize', 'task', 'agent', 'run'],
  overview: ['task', 'onboard'],
};

/** A folder may import only from its own layer and the later ones. */
const LAYERS = [
  ['actions', 'cli'],
  Object.keys(STAGES),
  ['box', 'writes', 'commits', 'evidence', 'discussion'],
  ['policy'],
  ['github', 'git', 'aws', 'artifacts', 'text', 'images'],
  ['formats', 'network'],
  ['assets.ts', 'environment.ts', 'errors.ts', 'log.ts'],
];

const SRC = join(ROOT, 'src');
const sources = globSync('**/*.ts', { cwd: SRC }).map((file) => ({
  file,
  text: readFileSync(join(SRC, file), 'utf8'),
}));
const folderOf = (file) => file.split('/')[0];
const layerOf = (file) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));
const imports = sources.flatMap(({ file, text }) =>
  [...text.matchAll(/(?:from |import\(|import )'(\.[^']+)'/g)].map(([, path]) => ({
    file,
    target: join(dirname(file), path),
  })),
);

test('every source file is in a layer', () => {
  expect(sources.map(({ file }) => file).filter((file) => layerOf(file) < 0)).toEqual([]);
});

test('imports point one way: from entry points through stages to adapters', () => {
  expect(imports.length).toBeGreaterThan(sources.length);
  expect(imports.filter(({ file, target }) => layerOf(target) < layerOf(file))).toEqual([]);
});

test('a stage imports only the stages that are listed for it', () => {
  const unlisted = imports.filter(({ file, target }) => {
    const [from, to] = [folderOf(file), folderOf(target)];
    return from in STAGES && to in STAGES && from !== to && !STAGES[from].includes(to);
  });
  expect(unlisted).toEqual([]);
});

test('no stage may import itself through others', () => {
  const reached = new Map(Object.entries(STAGES).map(([stage, direct]) => [stage, new Set(direct)]));
  // A set's iterator also visits what is added on the way.
  for (const all of reached.values()) for (const next of all) for (const further of STAGES[next]) all.add(further);
  expect([...reached].filter(([stage, all]) => all.has(stage))).toEqual([]);
});

test('an exported name has one meaning', () => {
  const declared = sources.flatMap(({ file, text }) =>
    [...text.matchAll(/^export (?:async )?(?:function\*?|class|interface|type|const) (\w+)/gm)].map(([, name]) => ({
      name,
      file,
    })),
  );
  const files = [...Map.groupBy(declared, ({ name }) => name)].map(([name, all]) => [
    name,
    new Set(all.map(({ file }) => file)),
  ]);
  expect(files.filter(([, where]) => where.size > 1)).toEqual([]);
});

test('no file imports itself through others, even for a type', () => {
  const importsOf = Map.groupBy(imports, ({ file }) => file);
  const [circles, visited] = [new Set(), new Set()];
  const visit = (file, path) => {
    if (path.includes(file)) circles.add([...path.slice(path.indexOf(file)), file].join(' > '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const { target } of importsOf.get(file) ?? []) visit(target, [...path, file]);
  };
  for (const { file } of sources) visit(file, []);
  expect([...circles]).toEqual([]);
});

test('docs/architecture.md names every folder', () => {
  const page = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8');
  expect(LAYERS.flat().filter((name) => !name.endsWith('.ts') && !page.includes(`\`${name}/\``))).toEqual([]);
});

test('every file but an entry point is imported', () => {
  const imported = new Set(imports.map(({ target }) => target));
  expect(
    sources
      .map(({ file }) => file)
      .filter((file) => !imported.has(file))
      .toSorted(),
  ).toEqual([
    'actions/agent-runner.ts',
    'actions/auth.ts',
    'actions/finalize.ts',
    'actions/input-parser.ts',
    'cli/main.ts',
    'images/worker.ts',
  ]);
});

test("only entry points read the process's variables and the action's inputs", () => {
  const readers = sources.filter(({ text }) => /process\.env(?!`)|@actions\/core/.test(text)).map(({ file }) => file);
  expect(readers.filter((file) => layerOf(file) > 0)).toEqual([]);
});

test('only the files whose job is to name git operations give git its arguments', () => {
  const call =
    /\.(run|attempt|lines|list|rawList|test|bytes|eachLine|stream)\(\s*\[|\bgit\b[\w.()]*\s*\.(run|attempt|lines|list|rawList|test|bytes|eachLine|stream)\(|[([]'git',/;
  const callers = sources.filter(({ file, text }) => !file.startsWith('git/') && call.test(text));
  expect(callers.map(({ file }) => file).toSorted()).toEqual([
    // The agent's own search, with the limits of any command of its own.
    'agent/tools/search.ts',
    'finalize/repository.ts',
    'run/boxed-git.ts',
    'run/boxed-index.ts',
    'run/boxed-refs.ts',
    'run/work/repair.ts',
  ]);
});
