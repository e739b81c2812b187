import { found } from '../http.ts';
import * as render from '../render.ts';

export function labelNames(labels) {
  return labels.map((label) => label.name ?? label);
}

export const LABELS = {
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
