import { parseDocument } from 'yaml';
import * as z from 'zod';
import { UserError } from '../errors.ts';
import { ORG_WORKFLOW_PATH } from './init/workflow.ts';
import { isOriginal } from './original.ts';
import type { WorkingTree } from './working-tree.ts';

export const WORKFLOWS_FOLDER = '.github/workflows';
export const ACTIONS = ['auth', 'input-parser', 'agent-runner', 'finalize'];
/** The folder of one of our actions, for use in a pattern. */
export const ACTION_FOLDER = `action-(${ACTIONS.join('|')})`;
const OUR_ACTION = new RegExp(`/${ACTION_FOLDER}(?:@(\\S+))?$`);

const Values = z.record(z.string(), z.string()).catch({});
const Permissions = z.union([z.string(), z.record(z.string(), z.string())]).optional();
const Step = z.object({ uses: z.string().default(''), with: Values, env: Values });
const Job = z.object({
  if: z.string().optional(),
  uses: z.string().optional(),
  with: Values,
  environment: z.unknown().optional(),
  permissions: Permissions,
  'runs-on': z.unknown().optional(),
  steps: z.array(Step).default([]),
});
const Content = z.object({ on: z.unknown(), permissions: Permissions, jobs: z.record(z.string(), Job) });

/** One step that uses one of our four actions. */
export interface Use {
  /** One of `ACTIONS`. */
  action: string;
  /** Empty for an action in the repository itself. */
  ref: string;
  step: z.infer<typeof Step>;
  jobName: string;
  job: z.infer<typeof Job>;
}

export interface WorkflowText {
  path: string;
  text: string;
}

export interface WorkflowFile extends WorkflowText {
  content: z.infer<typeof Content>;
  uses: Use[];
  /** The names of the secrets that it reads. */
  secrets: string[];
}

export async function workflowPaths(tree: WorkingTree): Promise<string[]> {
  return (await tree.list(WORKFLOWS_FOLDER))
    .filter((name) => /\.ya?ml$/.test(name))
    .map((name) => `${WORKFLOWS_FOLDER}/${name}`);
}

/** The workflows that run our agents or the Python version's, or call an organisation's workflow that does. */
export async function workflowTexts(tree: WorkingTree): Promise<WorkflowText[]> {
  const paths = await workflowPaths(tree);
  const files = await Promise.all(paths.map(async (path) => ({ path, text: (await tree.read(path)) ?? '' })));
  return files.filter(({ text }) => isAboutAgents(text));
}

export function isAboutAgents(text: string): boolean {
  const marks = ['/action-input-parser', '/action-agent-runner', ORG_WORKFLOW_PATH];
  const uses = text.match(/^[^#\n]*\buses:.*/gm) ?? [];
  return isOriginal(text) || uses.some((line) => marks.some((mark) => line.includes(mark)));
}

export function readWorkflow({ path, text }: WorkflowText): WorkflowFile {
  const document = parseDocument(text, { schema: 'failsafe' });
  for (const { linePos, message } of document.errors) {
    throw new UserError(
      `${path}:${linePos?.[0].line ?? 1}: this is not YAML, so GitHub will not run it. ${message.split(' at line ')[0]}.`,
    );
  }
  const { data: content, error } = Content.safeParse(document.toJS());
  if (!content)
    throw new UserError(
      `${path}: ${error.issues[0]?.path.join('.')} is missing or malformed. Check the file with actionlint.`,
    );
  const uses = Object.entries(content.jobs).flatMap(([jobName, job]) =>
    job.steps.flatMap((step) => {
      const [, action, ref = ''] = OUR_ACTION.exec(step.uses) ?? [];
      return action ? [{ action, ref, step, jobName, job }] : [];
    }),
  );
  // Secrets are known in upper case, however a workflow spells them. Comments name none.
  const names =
    JSON.stringify(document.toJS())
      .toUpperCase()
      .match(/(?<=\bSECRETS\.)\w+/g) ?? [];
  return { path, text, content, uses, secrets: [...new Set(names)].filter((name) => name !== 'GITHUB_TOKEN') };
}

export function eventsOf({ content: { on } }: WorkflowFile): string[] {
  return typeof on === 'object' && on && !Array.isArray(on) ? Object.keys(on) : [on].flat().map(String);
}

export function useOf({ uses }: WorkflowFile, action: string): Use | undefined {
  return uses.find((use) => use.action === action);
}

export function callsOrgWorkflow({ content }: WorkflowFile): boolean {
  return Object.values(content.jobs).some(({ uses }) => uses?.includes(ORG_WORKFLOW_PATH));
}
