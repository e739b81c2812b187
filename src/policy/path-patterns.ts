import { fieldUses } from './field-uses.ts';
import type { PathPattern } from './policy.ts';
import type { Rule } from './rule.ts';

const PATH_FIELDS = new Map<string, PathPattern['field']>([
  ['context.input.path', 'path'],
  ['context.input.repo_path', 'repo_path'],
]);

export function decidesFiles({ actions }: Rule): boolean {
  return actions === null || actions.some((action) => action.startsWith('fs:'));
}

/** See `Policy.pathPatterns`. */
export function pathPatternsOf(rules: readonly Rule[]): PathPattern[] | null {
  const patterns = new Map<string, PathPattern>();
  for (const use of rules.filter(decidesFiles).flatMap(fieldUses)) {
    // The whole record holds the path too.
    if (use.field === 'context' || (use.field === 'context.input' && !use.presence)) return null;
    const field = PATH_FIELDS.get(use.field);
    if (!field) continue;
    const pieces = use.presence ? ['', ''] : use.pieces;
    if (!pieces) return null;
    patterns.set(JSON.stringify([field, pieces]), { field, pieces });
  }
  return [...patterns.values()];
}
