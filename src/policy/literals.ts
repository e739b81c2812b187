import { type FieldUse, fieldUses } from './field-uses.ts';
import { decidesFiles } from './path-patterns.ts';
import type { Rule } from './rule.ts';

/** A comparison that validates but cannot be true, so that a forbid around it would forbid nothing. */
interface InertLiteral {
  literal: string;
  fix: string;
  /** Box loads such a rule, so we do too. */
  tolerated?: true;
}

/** What a literal can be checked against, where the caller knows it. */
export interface Known {
  /** The launcher's `$HOME`. */
  home?: string | undefined;
  /** The names of all write tools. */
  functions?: readonly string[] | undefined;
}

type Finding = Omit<InertLiteral, 'literal'> | undefined;

const CHOICES = new Map([
  ['context.input.target', ['trigger', 'created', 'other', 'new']],
  ['context.input.state', ['open', 'closed']],
  ['context.run.origin', ['model', 'tool', 'shell']],
  ['context.run.actor_role', ['admin', 'maintain', 'write', 'triage', 'read', 'none']],
]);

export function inertLiterals(rule: Rule, known: Known): InertLiteral[] {
  return fieldUses(rule).flatMap((use) => {
    if (!use.pieces) return [];
    const literal = use.pieces.join('*');
    const finding = check(use, literal, rule, known);
    return finding ? [{ literal, ...finding }] : [];
  });
}

function check({ field, pieces }: FieldUse, literal: string, rule: Rule, known: Known): Finding {
  const home = known.home?.replace(/\/+$/, '');
  const only = (action: string) => rule.actions?.every((name) => name === action);
  switch (field) {
    case 'context.input.path':
      if (only('git:push')) return checkRepositoryPath(literal);
      return decidesFiles(rule) ? checkPath(literal, home) : undefined;
    case 'context.input.program_path':
      return checkPath(literal, home);
    case 'context.input.repo_path':
      return checkRepositoryPath(literal);
    case 'context.input.host':
      return /[A-Z/]|\.$|^[^:]*:\d+$/.test(literal)
        ? { fix: 'Write the host alone, in lower case: no scheme, port, path or final dot.' }
        : undefined;
    case 'context.input.program':
      return literal.includes('/')
        ? { fix: 'program is the word that started it. Compare a path with program_path.', tolerated: true }
        : undefined;
    case 'context.input.method':
      return only('http:request') && /[a-z]/.test(literal)
        ? { fix: `Write "${literal.toUpperCase()}".`, tolerated: true }
        : undefined;
    default: {
      const choices = field === 'context.input.function' ? known.functions : CHOICES.get(field);
      return choices && pieces?.length === 1 && !choices.includes(literal)
        ? { fix: `${field} is one of ${choices.join(', ')}.` }
        : undefined;
    }
  }
}

function checkPath(literal: string, home: string | undefined): Finding {
  if (home && `${literal}/`.startsWith(`${home}/`)) {
    return { fix: `A path under the home folder starts with ~. Write "~${literal.slice(home.length)}".` };
  }
  if (home && literal.includes(`*${home}/`))
    return { fix: 'A path under the home folder starts with ~.', tolerated: true };
  if (/^[^/~*]/.test(literal)) {
    return { fix: 'path starts with / or ~. Compare a path in the repository with repo_path.', tolerated: true };
  }
  return checkEnd(literal);
}

function checkRepositoryPath(literal: string): Finding {
  const relative = literal.replace(/^[.~]?\/+/, '');
  if (relative === literal) return checkEnd(literal);
  return { fix: `This path starts at the repository's root. Write "${relative || '.'}".` };
}

function checkEnd(literal: string): Finding {
  if (!/.\/$/.test(literal)) return undefined;
  return { fix: `No path ends in a slash. Use like "${literal}*" for what is in the folder.` };
}
