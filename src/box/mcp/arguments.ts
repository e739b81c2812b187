import type { Tool as McpTool } from '@modelcontextprotocol/sdk/types.js';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import * as z from 'zod';

/** Checks arguments against the server's own JSON Schema. */
export function argumentsSchema({ $schema, ...schema }: McpTool['inputSchema']): z.ZodType<Record<string, unknown>> {
  // MCP's default dialect is 2020-12.
  const Dialect = String($schema).includes('/draft-0') ? Ajv : Ajv2020;
  const ajv = new Dialect({ strict: false, allErrors: true, validateSchema: false, logger: false });
  const validate = formats.default(ajv).compile(schema);
  return z.looseObject({}).superRefine((input, context) => {
    if (!validate(input))
      context.addIssue({ code: 'custom', message: ajv.errorsText(validate.errors, { dataVar: 'input' }) });
  });
}
