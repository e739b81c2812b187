import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as engine from '@cedar-policy/cedar-wasm/web';
import { assetPath } from '../assets.ts';

let started = false;

/** The Cedar engine, compiled on first use. */
export function cedar(): typeof engine {
  if (!started) engine.initSync({ module: readFileSync(assetPath('cedar.wasm')) });
  started = true;
  return engine;
}

export function schema(): string {
  return readFileSync(join(assetPath('rules'), 'schema.cedarschema'), 'utf8');
}
