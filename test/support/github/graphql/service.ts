import { readFileSync } from 'node:fs';
import { HttpError, json } from '../http.ts';
import { spend } from '../rate-limits.ts';

let engine = null;

async function loadEngine() {
  const [{ buildSchema, graphql }, { TYPES }] = await Promise.all([import('graphql'), import('./types.ts')]);
  const { definitions } = JSON.parse(readFileSync(new URL('schema.generated.json', import.meta.url), 'utf8'));
  const schema = buildSchema(definitions.join('\n'));
  const fieldResolver = (source, args, context, info) => {
    const resolve = TYPES[info.parentType.name]?.[info.fieldName];
    return resolve ? resolve(source, args, context, info) : source[info.fieldName];
  };
  return (request) => graphql({ schema, fieldResolver, ...request });
}

export function graphqlService({ github, request, headers, bytes }) {
  if (request.path !== '/graphql') return null;
  request.body = JSON.parse(bytes);
  return { service: 'graphql', route: 'POST /graphql', serve: () => serve(github, request.body, headers) };
}

async function serve(github, { query, variables }, { authorization }) {
  const caller = github.accounts.caller(authorization);
  if (!caller) throw new HttpError(401, 'This endpoint requires you to be authenticated.');
  const headers = spend(github.limits, caller, { write: /^\s*mutation\b/.test(query), creation: false });
  engine ??= loadEngine();
  const result = await (await engine)({ source: query, variableValues: variables, contextValue: { github, caller } });
  const errors = result.errors?.map(({ message, path, extensions: { type } }) => ({ type, path, message }));
  for (const { type, message } of errors ?? []) {
    if (type !== 'NOT_FOUND' && type !== 'FORBIDDEN') github.violations.push(`POST /graphql: ${message}`);
  }
  return json(200, { data: result.data, errors }, headers);
}
