import { basename, dirname } from 'node:path/posix';
import { BOX_CONFIG_PATH, parseRepositoryBoxConfig } from '../../box/config/repository.ts';
import type { Environment } from '../../environment.ts';
import { messageOf } from '../../errors.ts';
import { POLICY_TESTS_PATH } from '../../policy/expectations.ts';
import { POLICY_PATH } from '../../policy/load.ts';
import { AGENT_FILE } from '../../task/agent-file.ts';
import { AGENTS_FOLDER, loadAgents } from '../../task/agents.ts';
import { attempt, type Diagnosis, ok, unchecked, warning } from '../diagnosis.ts';
import { ORG_POLICY_PATH } from '../init/next-steps.ts';
import { checkPolicy } from '../try-policy.ts';
import type { WorkingTree } from '../working-tree.ts';

export async function checkPolicies(tree: WorkingTree, host: Environment): Promise<Diagnosis[]> {
  const diagnoses = await Promise.all(
    [POLICY_PATH, ORG_POLICY_PATH].map((file) =>
      attempt(async () => {
        const text = await tree.read(file);
        if (text === null) return file === POLICY_PATH ? [ok(`There is no ${file}, so the built-in rules apply.`)] : [];
        const { summary, warnings } = checkPolicy({ file, text }, host);
        return [ok(`${file}: ${summary}`), ...warnings.map(warning)];
      }),
    ),
  );
  // A misnamed policy is no error to a run, which then goes on without its rules.
  const known = [POLICY_PATH, BOX_CONFIG_PATH, AGENTS_FOLDER, ORG_POLICY_PATH, POLICY_TESTS_PATH].map((path) =>
    basename(path),
  );
  const strays = (await tree.list(dirname(POLICY_PATH))).filter(
    (name) => !known.includes(name) && /policy|box|agent|\.(cedar|dw|toml|sop\.md)$/i.test(name),
  );
  return [
    ...diagnoses.flat(),
    ...strays.map((name) =>
      warning(`No run reads ${dirname(POLICY_PATH)}/${name}. Runs read ${known.slice(0, 3).join(', ')}.`),
    ),
  ];
}

export async function checkAgents(tree: WorkingTree): Promise<Diagnosis[]> {
  const agents = await loadAgents(tree.asCommit(), '');
  const strays = (await tree.list(AGENTS_FOLDER)).filter(
    (name) => !AGENT_FILE.test(name) && !/^(\.|readme)/i.test(name),
  );
  return [
    ok(agents.map(({ name }) => name).join(', ')),
    ...strays.map((name) => warning(`${AGENTS_FOLDER}/${name} is no agent. Name it NAME.sop.md.`)),
  ];
}

export async function checkBoxConfig(tree: WorkingTree, host: Environment): Promise<Diagnosis[]> {
  const text = await tree.read(BOX_CONFIG_PATH);
  if (text === null) return [];
  // Its secrets are set on the runner, not here.
  const standIns = Object.fromEntries((text.match(/(?<=env:\/\/)\w+/g) ?? []).map((name) => [name, 'stand-in:value']));
  const variables = { HOME: host.HOME, ...standIns };
  parseRepositoryBoxConfig(text, BOX_CONFIG_PATH, variables, { elsewhere: true });
  try {
    parseRepositoryBoxConfig(text, BOX_CONFIG_PATH, variables);
    return [ok(BOX_CONFIG_PATH)];
  } catch (error) {
    return [unchecked(`It names paths of the runner's, which differ here. ${messageOf(error)}`)];
  }
}
