import { found, invalid } from '../http.ts';
import * as render from '../render.ts';
import { demand, may } from '../state/accounts.ts';
import { labelNames } from './labels.ts';
import { inState, listed } from './listing.ts';

const MAX_SUB_ISSUES = 100;

export const ISSUES = {
  'GET /repos/{owner}/{repo}/issues': {
    scope: 'item:read',
    serve({ repo, caller, query, page }) {
      const items = inState(repo.items, query)
        .filter((item) => may(caller, repo, `${item.scope}:read`))
        .filter((item) => !query.creator || item.user === query.creator)
        .filter((item) => !query.labels || query.labels.split(',').every((name) => item.labels.includes(name)));
      return page(listed(items, query, 'desc')).map(render.issue);
    },
  },
  'POST /repos/{owner}/{repo}/issues': {
    scope: 'issues:write',
    status: 201,
    serve: ({ repo, caller, body }) =>
      render.issue(repo.openIssue({ ...body, labels: labelNames(body.labels ?? []), user: caller.login })),
  },
  'GET /repos/{owner}/{repo}/issues/{issue_number}': { scope: 'item:read', serve: ({ item }) => render.issue(item) },
  'PATCH /repos/{owner}/{repo}/issues/{issue_number}': {
    scope: 'item:write',
    serve({ item, caller, body }) {
      item.edit(body, caller.login);
      return render.issue(item);
    },
  },

  'GET /repos/{owner}/{repo}/issues/{issue_number}/comments': {
    scope: 'item:read',
    serve: ({ item, query, page }) => page(listed(item.comments, query, 'asc')).map(render.comment),
  },
  'POST /repos/{owner}/{repo}/issues/{issue_number}/comments': {
    scope: 'item:write',
    status: 201,
    serve: ({ item, caller, body }) => render.comment(item.comment(body.body, caller.login)),
  },
  'PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}': {
    serve({ repo, caller, params, body }) {
      const comment = found(
        repo.items.flatMap((item) => item.comments).find(({ id }) => id === Number(params.comment_id)),
      );
      demand(caller, repo, `${comment.item.scope}:write`);
      comment.edit(body, caller.login);
      return render.comment(comment);
    },
  },

  'GET /repos/{owner}/{repo}/issues/{issue_number}/sub_issues': {
    scope: 'issues:read',
    serve: ({ repo, item, page }) => page(item.subIssues).map((number) => render.issue(repo.item(number))),
  },
  'POST /repos/{owner}/{repo}/issues/{issue_number}/sub_issues': {
    scope: 'issues:write',
    status: 201,
    serve({ repo, item, body }) {
      const child = found(repo.issues.find(({ id }) => id === body.sub_issue_id));
      const parent = repo.issues.find(({ subIssues }) => subIssues.includes(child.number));
      const refuse = (message) => invalid('Issue', 'sub_issue_id', message);
      if (!repo.issues.includes(item)) throw refuse('Parent may only be an issue');
      if (child === item) throw refuse('Sub issue cannot be the same as the parent issue');
      if (parent === item) throw refuse('Issue may not contain duplicate sub-issues');
      if (parent && !body.replace_parent) throw refuse('Sub issue may only have one parent');
      if (item.subIssues.length >= MAX_SUB_ISSUES) throw refuse('Parent cannot have more than 100 sub-issues');
      parent?.subIssues.splice(parent.subIssues.indexOf(child.number), 1);
      item.subIssues.push(child.number);
      return render.issue(item);
    },
  },
};
