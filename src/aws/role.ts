import { fromWebToken } from '@aws-sdk/credential-provider-web-identity';
import { messageOf, UserError } from '../errors.ts';
import type { Secrets } from '../text/secrets.ts';
import { type Role, withoutAccounts } from './names.ts';

/** The AWS SDK asks again when less than this is left. */
const REFRESH_MS = 5 * 60_000;

type Identity = Awaited<ReturnType<ReturnType<typeof fromWebToken>>>;
export type Credentials = () => Promise<Identity>;

export interface AssumeOptions {
  role: Role;
  region: string;
  sessionName: string;
  seconds: number;
  policy: string;
  /** A new OIDC token. GitHub's last a few minutes, so each refresh needs its own. */
  idToken(): Promise<string>;
  secrets: Secrets;
}

/** Credentials that renew themselves. They live in this process alone, and never in its environment. */
export function assumeRole(options: AssumeOptions): Credentials {
  let held: Identity | undefined;
  let pending: Promise<Identity> | undefined;
  return async () => {
    if (held && (held.expiration?.getTime() ?? 0) - Date.now() > REFRESH_MS) return held;
    pending ??= assume(options).finally(() => {
      pending = undefined;
    });
    try {
      held = await pending;
    } catch (error) {
      // A renewal that fails is tried again at the next request, for as long as the old credentials last.
      if (!held || (held.expiration?.getTime() ?? 0) <= Date.now()) throw error;
    }
    return held;
  };
}

async function assume({
  role,
  region,
  sessionName,
  seconds,
  policy,
  idToken,
  secrets,
}: AssumeOptions): Promise<Identity> {
  const webIdentityToken = await idToken();
  secrets.add(webIdentityToken);
  const identity = await fromWebToken({
    roleArn: role.arn,
    roleSessionName: sessionName,
    durationSeconds: seconds,
    policy,
    webIdentityToken,
    clientConfig: { region },
  })().catch((error) => {
    throw new UserError(
      `AWS did not let this job assume aws_role_arn: ${withoutAccounts(messageOf(error)).replace(/\.$/, '')}. ${fix(error, webIdentityToken)}`,
    );
  });
  for (const secret of [identity.accessKeyId, identity.secretAccessKey, identity.sessionToken]) secrets.add(secret);
  return identity;
}

function fix(error: Error, token: string): string {
  if (/DurationSeconds/i.test(error.message))
    return "Lower role_duration_seconds, or raise the role's maximum session duration.";
  if (error.name.startsWith('InvalidIdentityToken')) {
    return "Add GitHub's OIDC provider, token.actions.githubusercontent.com, to the AWS account, with the audience sts.amazonaws.com.";
  }
  if (!error.name.startsWith('AccessDenied')) return 'Check aws_region, and that the runner can reach STS.';
  const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
  const subject = /"sub"\s*:\s*("[^"]*")/.exec(claims)?.[1] ?? 'of this repository';
  return `Check that the role exists, and that its trust policy allows sts:AssumeRoleWithWebIdentity for the subject ${subject}.`;
}
