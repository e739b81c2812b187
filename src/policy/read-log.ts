import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { messageOf, UserError } from '../errors.ts';
import { LOG_VERSION } from './records.ts';

const Scalar = z.object({
  stringValue: z.string().optional(),
  intValue: z.union([z.string(), z.number()]).optional(),
  doubleValue: z.number().optional(),
});
const Value = Scalar.extend({ arrayValue: z.object({ values: z.array(Scalar).default([]) }).optional() });
const Attributes = z.array(z.object({ key: z.string(), value: Value })).default([]);
const LogRecord = z.object({
  timeUnixNano: z.coerce.number().nonnegative().max(1e20).default(0),
  attributes: Attributes,
});
const ScopeLogs = z.object({ scope: z.object({ name: z.string() }), logRecords: z.array(LogRecord) });
const ResourceLogs = z.object({ resource: z.object({ attributes: Attributes }), scopeLogs: z.array(ScopeLogs) });

/** Box's own logs also hold spans and metrics, which an audit does not need. */
const Line = z.union([
  z.object({ resourceLogs: z.array(ResourceLogs) }),
  z.object({ resourceSpans: z.array(z.unknown()) }),
  z.object({ resourceMetrics: z.array(z.unknown()) }),
]);

export interface LoggedRecord {
  scope: string;
  /** Milliseconds since 1970. */
  time: number;
  /** How many decisions it stands for. */
  count: number;
  /** An attribute as text, a list's items joined by spaces; empty if the record lacks it. */
  get(key: string): string;
  /** A list's items. */
  list(key: string): string[];
}

/** Hands over each record of a decision log, holding one line at a time. Returns the number of damaged lines. */
export async function readLog(file: string, visit: (record: LoggedRecord) => void): Promise<number> {
  let damaged = 0;
  let sound = 0;
  for await (const text of linesOf(file)) {
    const line = parseLine(text);
    if (line) sound++;
    else damaged++;
    if (line && 'resourceLogs' in line) for (const logs of line.resourceLogs) visitRecords(file, logs, visit);
  }
  if (sound === 0 && damaged > 0) {
    throw new UserError(
      `${file} is no decision log: no line of it is an OTLP export request. Give a records.jsonl, in UTF-8.`,
    );
  }
  return damaged;
}

async function* linesOf(file: string): AsyncGenerator<string> {
  try {
    for await (const line of createInterface({ input: createReadStream(file) })) if (line.trim()) yield line.trim();
  } catch (error) {
    throw new UserError(`${file} cannot be read: ${messageOf(error)}`);
  }
}

function parseLine(text: string): z.infer<typeof Line> | undefined {
  try {
    return Line.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function visitRecords(file: string, logs: z.infer<typeof ResourceLogs>, visit: (record: LoggedRecord) => void): void {
  const version = Number(attribute(logs.resource.attributes, 'strands.command.log.version'));
  if (version > LOG_VERSION) {
    throw new UserError(
      `${file} is a version ${version} log, and this release reads version ${LOG_VERSION}. Upgrade it.`,
    );
  }
  for (const { scope, logRecords } of logs.scopeLogs) {
    for (const { timeUnixNano, attributes } of logRecords) {
      visit({
        scope: scope.name,
        time: Math.round(timeUnixNano / 1e6),
        count: Number(attribute(attributes, 'strands.command.count')) || 1,
        get: (key) => attribute(attributes, key),
        list: (key) => items(attributes, key),
      });
    }
  }
}

function attribute(attributes: z.infer<typeof Attributes>, key: string): string {
  return items(attributes, key).join(' ');
}

function items(attributes: z.infer<typeof Attributes>, key: string): string[] {
  const value = attributes.find((candidate) => candidate.key === key)?.value;
  return (value?.arrayValue?.values ?? (value ? [value] : [])).map((item) =>
    String(item.stringValue ?? item.intValue ?? item.doubleValue ?? ''),
  );
}
