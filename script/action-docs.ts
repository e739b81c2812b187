import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import * as z from 'zod';

const ACTIONS = ['action-auth', 'action-input-parser', 'action-agent-runner', 'action-finalize'];

const Fields = z
  .record(
    z.string(),
    z.object({ description: z.string(), required: z.boolean().optional(), default: z.string().optional() }),
  )
  .default({});
const Action = z.object({ description: z.string(), inputs: Fields, outputs: Fields });

const cell = (text: string) => text.trim().replace(/\s+/g, ' ').replaceAll('|', '\\|');

function table(header: string[], rows: string[][]): string[] {
  if (rows.length === 0) return [];
  return [[header, header.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n')];
}

async function section(name: string): Promise<string[]> {
  const file = new URL(`../${name}/action.yml`, import.meta.url);
  const { description, inputs, outputs } = Action.parse(parse(await readFile(file, 'utf8')));
  const inputRows = Object.entries(inputs).map(([input, field]) => [
    `\`${input}\``,
    field.default ? `\`${field.default}\`` : field.required ? 'required' : '',
    field.description,
  ]);
  const outputRows = Object.entries(outputs).map(([output, field]) => [`\`${output}\``, field.description]);
  return [
    `## ${name}`,
    description.trim(),
    ...table(['Input', 'Default', 'Meaning'], inputRows),
    ...table(['Output', 'Meaning'], outputRows),
  ];
}

const sections = await Promise.all(ACTIONS.map(section));
const intro = '`script/build` writes this page from the four `action.yml` files.';
console.log(['# Action inputs and outputs', intro, ...sections.flat()].join('\n\n'));
