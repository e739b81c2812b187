import { randomBytes } from 'node:crypto';
import { HttpError } from '../http.ts';

export const ACTIONS_BOT = 'github-actions[bot]';

/** The default author of everything, and the repository's admin. */
export const MAINTAINER = 'ada';

const ROLES = ['none', 'read', 'triage', 'write', 'maintain', 'admin'];

export function atLeast(role, least) {
  return ROLES.indexOf(role) >= ROLES.indexOf(least);
}

export class Accounts {
  #github;
  #users = new Map([
    [ACTIONS_BOT, { login: ACTIONS_BOT, id: 41898282, type: 'Bot' }],
    ['ghost', { login: 'ghost', id: 10137, type: 'User' }],
    ['copilot', { login: 'Copilot', id: 198982749, type: 'Bot' }],
  ]);
  #tokens = new Map();

  constructor(github) {
    this.#github = github;
  }

  /** The account of that name, made if it is new. Null stands for a deleted account, which GitHub shows as ghost. */
  user(login) {
    const key = (login ?? 'ghost').toLowerCase();
    if (!this.#users.has(key)) {
      this.#users.set(key, { login, id: this.#github.nextId(), type: login.endsWith('[bot]') ? 'Bot' : 'User' });
    }
    return this.#users.get(key);
  }

  existing(login) {
    return this.#users.get(login.toLowerCase());
  }

  /** `permissions` is null for a personal token. */
  issueToken(login, permissions) {
    const token = `${permissions ? 'ghs' : 'ghp'}_${randomBytes(18).toString('hex')}`;
    this.#tokens.set(token, { login: this.user(login).login, permissions, spent: [] });
    return token;
  }

  revoke(token) {
    this.#tokens.delete(token);
  }

  find(authorization = '') {
    const [scheme, value = ''] = authorization.split(' ');
    return this.#tokens.get(/^basic$/i.test(scheme) ? atob(value).split(':')[1] : value);
  }

  /** Who is calling; null for an anonymous request. */
  caller(authorization) {
    if (!authorization) return null;
    const caller = this.find(authorization);
    if (!caller) throw new HttpError(401, 'Bad credentials');
    return caller;
  }
}

/** Whether `caller` has a scope such as `issues:write` in `repo`. */
export function may(caller, repo, scope) {
  const [name, level] = scope.split(':');
  if (level === 'read' && !repo.private && name !== 'administration' && name !== 'secrets') return true;
  if (!caller) return false;
  if (!caller.permissions) {
    const least = name === 'administration' || name === 'secrets' ? 'admin' : level;
    return atLeast(repo.roleOf(caller.login).base, least);
  }
  // An installation covers the repository that the workflow runs in, and none of its forks.
  if (repo.parent) return false;
  const granted = name === 'metadata' ? 'read' : caller.permissions[name];
  return granted === 'write' || granted === level;
}

/** Throws as GitHub does unless `caller` has one of `scopes`. */
export function demand(caller, repo, ...scopes) {
  if (scopes.some((scope) => may(caller, repo, scope))) return;
  if (!may(caller, repo, 'metadata:read')) throw new HttpError(404, 'Not Found');
  if (!caller) throw new HttpError(401, 'Requires authentication');
  throw new HttpError(
    403,
    `Resource not accessible by ${caller.permissions ? 'integration' : 'personal access token'}`,
    {
      headers: { 'x-accepted-github-permissions': scopes.join('; ').replaceAll(':', '=').replaceAll('-', '_') },
    },
  );
}
