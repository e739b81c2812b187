import { repoParams } from '../../github/client.ts';
import { ok, problem, warning } from '../diagnosis.ts';
import { listTeam, TEAM_VARIABLE } from '../settings-commands.ts';
import { callsOrgWorkflow, type WorkflowFile } from '../workflow-file.ts';
import { type Hosted, NO_WORKFLOW, type SettingsCheck } from './settings.ts';

// The secrets and variables that the workflows read.

export const NOT_ON_FREE = 'The organisation has it, but on the Free plan its private repositories do not get it.';

export const checkSecrets: SettingsCheck = async (hosted, workflows) => {
  if (workflows.length === 0) return [NO_WORKFLOW];
  const { client, repository, inOrganisation } = hosted;
  const { listRepoSecrets, listRepoOrganizationSecrets } = client.rest.actions;
  const page = { ...repoParams(repository), per_page: 100 };
  const [own, shared, withheld] = await Promise.all([
    client.paginate(listRepoSecrets, page),
    inOrganisation ? client.paginate(listRepoOrganizationSecrets, page) : [],
    getsNothingShared(hosted),
  ]);
  return [...new Set(workflows.flatMap(({ secrets }) => secrets))].map((name) => {
    const isShared = shared.some((secret) => secret.name === name);
    if (own.some((secret) => secret.name === name) || (isShared && !withheld))
      return ok(`${name} is set. Its value cannot be read.`);
    const fix = `${isShared ? `${NOT_ON_FREE} ` : ''}Run: gh secret set ${name} --repo ${repository}`;
    return name === 'AWS_SECRETS_MANAGER_SECRET_ID'
      ? warning(`${name} is not set, so runs have no memory unless sessions_bucket is given. ${fix}`)
      : problem(`${name} is not set. ${fix}`);
  });
};

interface Variable {
  /** What a workflow gets. */
  value: string | undefined;
  /** The repository's own takes the place of the organisation's. */
  hides: boolean;
  /** The organisation has it, and its plan keeps it from this repository. */
  withheld: boolean;
}

export async function readVariables(hosted: Hosted): Promise<(name: string) => Variable> {
  const { client, repository, inOrganisation } = hosted;
  const { listRepoVariables, listRepoOrganizationVariables } = client.rest.actions;
  const page = { ...repoParams(repository), per_page: 30 };
  const [owned, offered, withheld] = await Promise.all([
    client.paginate(listRepoVariables, page),
    inOrganisation ? client.paginate(listRepoOrganizationVariables, page) : [],
    getsNothingShared(hosted),
  ]);
  return (name) => {
    const [own, shared] = [owned, offered].map((list) => list.find((variable) => variable.name === name));
    const inherited = withheld ? undefined : shared;
    return {
      value: (own ?? inherited)?.value,
      hides: Boolean(own && inherited),
      withheld: withheld && Boolean(shared),
    };
  };
}

/** A personal repository's events show who can write, so it needs no list. */
function expectsTeam({ inOrganisation }: Hosted, workflows: WorkflowFile[]): boolean {
  return (
    inOrganisation && workflows.some((each) => callsOrgWorkflow(each) || each.text.includes(`vars.${TEAM_VARIABLE}`))
  );
}

export const checkTeam: SettingsCheck = async (hosted, workflows) => {
  if (!expectsTeam(hosted, workflows)) return [];
  const { client, repository } = hosted;
  const { value = '' } = (await readVariables(hosted))(TEAM_VARIABLE);
  const people = await client.paginate(client.rest.repos.listCollaborators, {
    ...repoParams(repository),
    per_page: 100,
  });
  const writers = people.filter(({ permissions }) => permissions?.push).map(({ login }) => login.toLowerCase());
  const listed = value.toLowerCase().split(' ').filter(Boolean);
  const missing = writers.filter((login) => !listed.includes(login));
  const others = listed.filter((login) => !writers.includes(login));
  const faults = [
    ...(missing.length > 0 ? [`lacks ${some(missing)}, whose commands do not wait for the team's`] : []),
    ...(others.length > 0 ? [`lists ${some(others)}, who cannot write and could hold the team's commands up`] : []),
  ];
  if (faults.length === 0) return [ok(`${TEAM_VARIABLE} lists those who can write.`)];
  return [warning(`${TEAM_VARIABLE} ${faults.join(', and ')}. Run: ${listTeam(repository)}`)];
};

function some(logins: string[]): string {
  return logins.length > 5 ? `${logins.slice(0, 5).join(' ')} and ${logins.length - 5} more` : logins.join(' ');
}

/** GitHub shows the plan only to the organisation's owners. */
async function getsNothingShared({ client, repository, isPrivate, inOrganisation }: Hosted): Promise<boolean> {
  if (!isPrivate || !inOrganisation) return false;
  const { data } = await client.rest.orgs.get({ org: repoParams(repository).owner });
  return data.plan?.name === 'free';
}
