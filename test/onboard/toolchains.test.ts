import { expect, test } from 'vitest';
import { detectToolchains } from '../../src/onboard/init/toolchains.ts';
import { WorkingTree } from '../../src/onboard/working-tree.ts';
import { scratch } from '../support/machine.ts';

test.each([
  [{ 'README.md': '' }, {}],
  [{ 'package.json': '{"engines": {"node": ">=14"}}' }, { node: 'lts/*' }],
  [{ 'package.json': '{"engines": {"npm": "9", "node": "^22.1.0"}}' }, { node: '22' }],
  [{ 'package.json': '{}', '.nvmrc': '\uFEFF# ours\r\nv20.11.1\r\n' }, { node: '20.11.1' }],
  [{ 'package.json': '{}', '.nvmrc': `$${'{{secrets.KEY}}'}"` }, { node: 'lts/*' }],
  [
    { 'package.json': '{"packageManager": "pnpm@9.1.0+sha512.ab"}', 'pnpm-lock.yaml': '' },
    { node: 'lts/*', pnpm: '9.1.0' },
  ],
  [
    { 'package.json': '', 'bun.lock': '', '.tool-versions': 'ruby 3.3.0\nnodejs 24.1.0\n' },
    { node: '24.1.0', bun: 'latest' },
  ],
  [
    { 'pyproject.toml': 'requires-python = ">=3.8"', 'uv.lock': '' },
    { python: '3.x', uv: 'latest' },
  ],
  [{ 'pyproject.toml': 'requires-python = ">=3.10,<3.13"' }, { python: '3.10' }],
  [{ 'requirements.txt': '', '.python-version': '3.12\n3.11\n' }, { python: '3.12' }],
  [{ 'go.mod': 'module a\r\n\r\ngo 1.22\r\n' }, { go: '1.22' }],
  [{ 'go.mod': 'go 1.22\ntoolchain go1.24.2\n' }, { go: '1.24.2' }],
  [
    { 'Cargo.toml': '', 'rust-toolchain.toml': '[toolchain]\nchannel = "nightly-2026-01-01"' },
    { rust: 'nightly-2026-01-01' },
  ],
  [{ 'pom.xml': '<java.version>1.8</java.version>' }, { java: '8' }],
  [{ 'build.gradle.kts': 'kotlin { jvmToolchain(17) }' }, { java: '17' }],
  [{ Gemfile: '', '.ruby-version': '3.3.6\n' }, { ruby: '3.3.6' }],
])('%j needs %j', async (files, expected) => {
  const detected = await detectToolchains(await WorkingTree.at(scratch(files), {}));
  expect(Object.fromEntries(detected.map(({ toolchain, version }) => [toolchain.name, version]))).toEqual(expected);
});

test('a version file in UTF-16 is named, and not taken for empty', async () => {
  const dir = scratch({ 'package.json': '{}', '.nvmrc': Buffer.from('\uFEFF20\r\n', 'utf16le') });
  await expect(detectToolchains(await WorkingTree.at(dir, {}))).rejects.toThrow('.nvmrc is not UTF-8 text');
});
