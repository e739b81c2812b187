import { cp, mkdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { ASSETS, type Asset } from '../src/assets.ts';
import { licenceNotices } from './licences.ts';

const ROOT = resolve(import.meta.dirname, '..');

const ACTIONS: Record<string, { entries: Record<string, string>; assets: Asset[] }> = {
  'action-auth': { entries: { index: 'src/actions/auth.ts' }, assets: [] },
  'action-input-parser': { entries: { index: 'src/actions/input-parser.ts' }, assets: ['sops'] },
  // The CLI needs all that the runner needs, so the two share one folder of chunks.
  'action-agent-runner': {
    entries: { index: 'src/actions/agent-runner.ts', cli: 'src/cli/main.ts', 'image-worker': 'src/images/worker.ts' },
    assets: ['cedar.wasm', 'photon.wasm', 'rules', 'supervisor', 'sops', 'workflows'],
  },
  'action-finalize': { entries: { index: 'src/actions/finalize.ts' }, assets: ['cedar.wasm', 'rules', 'sops'] },
};

const { values, positionals } = parseArgs({ options: { out: { type: 'string' } }, allowPositionals: true });
const out = resolve(values.out ?? ROOT);

for (const [action, { entries, assets }] of Object.entries(ACTIONS)) {
  if (positionals.length > 0 && !positionals.includes(action)) continue;
  const dist = join(out, action, 'dist');
  await rm(dist, { recursive: true, force: true });
  await mkdir(dist, { recursive: true });
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: entries,
    outdir: dist,
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    platform: 'node',
    target: 'node24',
    mainFields: ['module', 'main'],
    legalComments: 'none',
    metafile: true,
    logLevel: 'error',
    define: { BUNDLED: 'true' },
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
  });
  for (const asset of assets) await cp(join(ROOT, ASSETS[asset]), join(dist, asset), { recursive: true });
  await writeFile(join(dist, 'package.json'), `{ "type": "module", "version": "${manifest.version}" }\n`);
  await writeFile(join(dist, 'licenses.txt'), await licenceNotices(ROOT, Object.keys(metafile.inputs)));
  if (out !== ROOT) await cp(join(ROOT, action, 'action.yml'), join(out, action, 'action.yml'));
}
