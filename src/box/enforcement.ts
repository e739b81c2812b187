import { denialText } from '../policy/denial.ts';
import type { Decision, Request } from '../policy/request.ts';

// The decisions that the box makes by its own configuration, and no rule.

export const GRANTED: Decision = {
  permitted: true,
  cause: 'permitted',
  rule: 'enforcement:grant',
  rules: [],
  denial: '',
};

const REASONS = {
  'deny-list': "The box's configuration denies this path.",
  'mount-point': 'This folder is mounted here, and cannot be moved.',
};

export function refusedBy(gate: keyof typeof REASONS, request: Request): Decision {
  const rule = `enforcement:${gate}`;
  const denial = denialText(request, [{ id: rule, description: REASONS[gate] }]);
  return { permitted: false, cause: 'enforcement', rule, rules: [], denial };
}
