import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { causesOf, isPassing, isUnreachable } from '../../agent/models/failures.ts';
import type { Provider } from '../../agent/models/provider.ts';
import { type ModelSpec, parseModelSpec } from '../../agent/models/spec.ts';
import { localSettings } from '../../agent/settings.ts';
import { DEFAULT_REGION } from '../../aws/names.ts';
import type { Environment } from '../../environment.ts';
import { messageOf } from '../../errors.ts';
import type { Secrets } from '../../text/secrets.ts';
import { type Diagnosis, ok, problem, unchecked } from '../diagnosis.ts';
import { useOf, type WorkflowFile } from '../workflow-file.ts';

const TIMEOUT_MS = 60_000;

/** Asks the workflow's model for one word, with the user's credentials: nobody but a job can assume the role. */
export async function checkModel(
  given: string | undefined,
  workflows: WorkflowFile[],
  host: Environment,
  secrets: Secrets,
): Promise<Diagnosis[]> {
  const step = workflows.map((workflow) => useOf(workflow, 'agent-runner')?.step).find(Boolean);
  const model = given ?? step?.with.model ?? '';
  const region = step?.with.aws_region ?? (step ? DEFAULT_REGION : host.AWS_REGION);
  if ((!given && !step) || `${model}${region}`.includes('${{')) {
    return [unchecked('No workflow here states its model and region. Name the model with --model.')];
  }
  const spec = parseModelSpec('The model', model);
  const missing = missingCredentials(spec, host);
  if (missing) return [unchecked(`To try ${spec.id} from here, ${missing}.`)];

  const { provider } = await localSettings({ model, host: { ...host, AWS_REGION: region }, secrets });
  return [await ask(provider, spec, secrets)];
}

async function ask(provider: Provider, { id }: ModelSpec, secrets: Secrets): Promise<Diagnosis> {
  const { probeModel } = await import('../../agent/probe.ts');
  const cancelSignal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    await probeModel({ provider, secrets, signal: cancelSignal });
    return ok(`${id} answers to your credentials. The workflow's own can be tried only by a run.`);
  } catch (error) {
    const causes = causesOf(error);
    const text = cancelSignal.aborted ? `${id} did not answer in time.` : messageOf(error);
    // None of these says anything about access to the model.
    const signedOut = causes.some(({ name }) => /CredentialsProvider|ExpiredToken/.test(name));
    return signedOut || cancelSignal.aborted || isUnreachable(causes) || isPassing(causes)
      ? unchecked(text)
      : problem(text);
  }
}

/** With no sign of credentials the AWS SDK would go looking for an instance's, which takes long and finds none. */
function missingCredentials({ provider }: ModelSpec, host: Environment): string | undefined {
  if (provider === 'script') return 'name a real model';
  if (provider !== 'bedrock') {
    const key = `${provider.toUpperCase()}_API_KEY`;
    return host[key] || (provider === 'openai' && host.OPENAI_BASE_URL) ? undefined : `set ${key}`;
  }
  const files = ['credentials', 'config'].some((name) =>
    existsSync(join(host.HOME ?? host.USERPROFILE ?? '', '.aws', name)),
  );
  const variables = host.AWS_BEARER_TOKEN_BEDROCK || host.AWS_ACCESS_KEY_ID || host.AWS_PROFILE;
  return files || variables ? undefined : 'sign in to AWS or set AWS_BEARER_TOKEN_BEDROCK';
}
