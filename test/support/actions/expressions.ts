import { data, Evaluator, Lexer, Parser } from '@actions/expressions';
import { truthy } from '@actions/expressions/result';

const CONTEXTS = ['github', 'inputs', 'needs', 'steps', 'secrets', 'vars', 'env', 'runner', 'job'];

/** Evaluates with GitHub's own library. `status` gives the answers of `success()` and its kind. */
function evaluate(source, contexts, status = {}) {
  const functions = Object.entries(status).map(([name, answer]) => {
    return { name, minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(answer) };
  });
  const tree = new Parser(new Lexer(source).lex().tokens, CONTEXTS, functions).parse();
  const values = JSON.parse(JSON.stringify(contexts), data.reviver);
  return new Evaluator(tree, values, new Map(functions.map((entry) => [entry.name, entry]))).evaluate();
}

export function interpolate(template, contexts) {
  return String(template).replace(/\$\{\{(.*?)\}\}/gs, (_, source) => evaluate(source, contexts).coerceString());
}

/** Whether an `if:` lets its job or step run. One that names no status also needs `success()`. */
export function holds(condition = 'true', contexts, status) {
  const source = String(condition).replace(/^\s*\$\{\{(.*)\}\}\s*$/s, '$1');
  const namesStatus = /\b(always|success|failure|cancelled)\(/.test(source);
  return (namesStatus || status.success) && truthy(evaluate(source, contexts, { always: true, ...status }));
}
