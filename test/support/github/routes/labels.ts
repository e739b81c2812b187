import { checkLength, found, HttpError } from '../http.ts';
import * as render from '../render.ts';

export function labelNames(labels) {
  return labels.map((label) => label.name ?? label);
}

export const LABELS = {
  'GET /repos/{owner}/{repo}/labels': { scope: 'item:read', serve: ({ repo, page }) => page(repo.labels) },
  'GET /repos/{owner}/{repo}/labels/{name}': {
    scope: 'item:read',
    serve: ({ repo, params }) => found(repo.label(params.name)),
  },
  'POST /repos/{owner}/{repo}/labels': {
    scope: 'item:write',
    status: 201,
    serve({ repo, body }) {
      checkLength('Label', 'name', body.name, 50);
      checkLength('Label', 'description', body.description, 100);
      if (!repo.label(body.name)) return repo.createLabel(body);
      throw new HttpError(422, 'Validation Failed', {
        errors: [{ resource: 'Label', code: 'already_exists', field: 'name' }],
      });
    },
  },
  'GET /repos/{owner}/{repo}/issues/{issue_number}/labels': {
    scope: 'item:read',
    serve: ({ item, page }) => page(render.labels(item)),
  },
  'POST /repos/{owner}/{repo}/issues/{issue_number}/labels': {
    scope: 'item:write',
    serve({ item, caller, body }) {
      item.addLabels(labelNames(body.labels ?? body), caller.login);
      return render.labels(item);
    },
  },
  'DELETE /repos/{owner}/{repo}/issues/{issue_number}/labels/{name}': {
    scope: 'item:write',
    serve({ item, caller, params }) {
      const name = item.labels.find((label) => label.toLowerCase() === params.name.toLowerCase());
      item.removeLabel(found(name, 'Label does not exist'), caller.login);
      return render.labels(item);
    },
  },
};
