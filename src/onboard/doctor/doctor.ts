import type { Environment } from '../../environment.ts';
import type { Log } from '../../log.ts';
import type { Secrets } from '../../text/secrets.ts';
import { attempt, type Diagnosis, problem } from '../diagnosis.ts';
import { isOriginal } from '../original.ts';
import { tokenOfUser } from '../user-client.ts';
import { readWorkflow, type WorkflowFile, workflowTexts } from '../workflow-file.ts';
import { WorkingTree } from '../working-tree.ts';
import { checkBox } from './box.ts';
import { checkAgents, checkBoxConfig, checkPolicies } from './configuration.ts';
import { checkFollowed } from './followed.ts';
import { checkModel } from './model.ts';
import { checkOrgPolicy, expectsOrgPolicy } from './org-policy.ts';
import {
  askGitHub,
  checkApproval,
  checkPublished,
  checkPullRequests,
  findOnGitHub,
  type Hosted,
  type SettingsCheck,
} from './settings.ts';
import { checkSecrets, checkTeam } from './stored.ts';
import { checkWorkflow } from './workflow.ts';

export interface DoctorFlags {
  repo?: string;
  model?: string;
}

interface DoctorContext {
  host: Environment;
  secrets: Secrets;
  log: Log;
}

/** Checks what makes first runs fail. It changes nothing, here or on GitHub. */
export async function* doctor(
  flags: DoctorFlags,
  { host, secrets, log }: DoctorContext,
): AsyncGenerator<Diagnosis & { subject: string }> {
  secrets.add(tokenOfUser(host));
  const tree = await WorkingTree.at(flags.repo, host);
  const hosted = findOnGitHub(tree, host, log);
  const workflows: WorkflowFile[] = [];
  const onGitHub = (check: SettingsCheck) => async () => askGitHub(check, await hosted, workflows);

  const checks: Record<string, () => Promise<Diagnosis[]>> = {
    workflow: async () => checkWorkflows(tree, workflows, await hosted),
    policy: () => checkPolicies(tree, host),
    agents: () => checkAgents(tree),
    'box.toml': () => checkBoxConfig(tree, host),
    box: () => checkBox(host, log),
    'default branch': onGitHub(checkPublished),
    secrets: onGitHub(checkSecrets),
    'org policy': async () => (workflows.some(expectsOrgPolicy) ? onGitHub(checkOrgPolicy)() : []),
    team: async () => (typeof (await hosted) === 'string' ? [] : onGitHub(checkTeam)()),
    approval: onGitHub(checkApproval),
    'pull requests': onGitHub(checkPullRequests),
    model: () => checkModel(flags.model, workflows, host, secrets),
  };
  for (const [subject, check] of Object.entries(checks)) {
    for (const diagnosis of await attempt(check)) yield { subject, ...diagnosis };
  }
}

/** Adds those that can be read to `workflows`, for the later checks. */
async function checkWorkflows(
  tree: WorkingTree,
  workflows: WorkflowFile[],
  hosted: Hosted | string,
): Promise<Diagnosis[]> {
  const files = await workflowTexts(tree);
  if (files.length === 0)
    return [problem('No workflow in .github/workflows uses these actions. Run strands-command init.')];
  const diagnoses = files.map((file) =>
    attempt(async () => {
      if (isOriginal(file.text))
        return [problem(`${file.path} uses the Python version's actions. To move it over, run strands-command init.`)];
      const workflow = readWorkflow(file);
      workflows.push(workflow);
      const isPrivate = typeof hosted !== 'string' && hosted.isPrivate;
      return [...checkWorkflow(workflow, isPrivate), ...(await checkFollowed(tree, workflow))];
    }),
  );
  return (await Promise.all(diagnoses)).flat();
}
