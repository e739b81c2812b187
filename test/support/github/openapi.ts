import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';

const { operations, schemas } = JSON.parse(readFileSync(new URL('openapi.generated.json', import.meta.url), 'utf8'));

function validator(options) {
  const ajv = addFormats(
    new Ajv({ strict: false, logger: false, inlineRefs: false, validateSchema: false, ...options }),
  );
  for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(schema, name);
  return (schema, value, dataVar) => (ajv.validate(schema, value) ? null : describe(ajv.errors, dataVar));
}

function describe(errors, name) {
  return errors
    .map(({ instancePath, message, params }) => `${name}${instancePath} ${message} ${JSON.stringify(params)}`)
    .join(', ');
}

const exactly = validator({ code: { optimize: false } });
const coercing = validator({ coerceTypes: true });

function operation(route) {
  if (!operations[route]) throw new Error(`${route} is not in the slice. Run node test/support/github/slice.ts.`);
  return operations[route];
}

/** What is wrong with a request, or null. */
export function requestProblem(route, { query, body }) {
  const described = operation(route);
  return coercing(described.query, { ...query }, 'query') ?? exactly(described.body ?? true, body ?? {}, 'body');
}

/** `value` as the description has it: without the fields that this reply lacks, and with all that it requires. */
export function describedReply(route, value) {
  const schema = operation(route).reply;
  if (!schema) return undefined;
  const reply = complete(schema, value);
  const problem = exactly(schema, reply, 'reply');
  if (problem) throw new Error(problem);
  return reply;
}

export function described(name, value) {
  return complete(schemas[name], value);
}

function resolve(schema) {
  return schema.$ref ? resolve(schemas[schema.$ref]) : schema;
}

function suits(schema, value) {
  if (Array.isArray(value) || schema.type === 'array') return Array.isArray(value) && schema.type === 'array';
  return Object.entries(schema.properties ?? {}).every(([key, property]) => {
    return !property.enum || value?.[key] === undefined || property.enum.includes(value[key]);
  });
}

function complete(reference, given) {
  const schema = resolve(reference);
  const types = [schema.type].flat();
  if (given === null || (given === undefined && types.includes('null'))) return null;
  const known = ({ properties = {} }) => Object.keys(properties).filter((key) => given?.[key] !== undefined).length;
  const options = schema.anyOf?.map(resolve).filter((option) => suits(option, given));
  if (options?.length) return complete(options.sort((a, b) => known(b) - known(a))[0], given);
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map((part) => complete(part, given)));
  if (schema.items) return (given ?? []).map((entry) => complete(schema.items, entry));
  if (!schema.properties) return given ?? placeholder(schema, types[0]);
  const fields = Object.entries(schema.properties).filter(
    ([key]) => given?.[key] !== undefined || schema.required?.includes(key),
  );
  return Object.fromEntries(fields.map(([key, property]) => [key, complete(property, given?.[key])]));
}

function placeholder({ enum: values, format }, type) {
  if (values) return values[0];
  if (format === 'date-time') return '2020-01-01T00:00:00Z';
  if (format?.startsWith('uri')) return 'https://unused.invalid/';
  return { string: '', integer: 0, number: 0, boolean: false }[type] ?? {};
}
