import * as z from 'zod';
import { showItem } from '../fields.ts';
import { defineWrite } from '../kind.ts';

const MAX_LABEL_LENGTH = 50;
const MAX_LABELS = 100;

export const addIssueLabels = defineWrite({
  name: 'add_issue_labels',
  description: 'Adds labels to an issue or pull request. It removes none.',
  schema: (field) =>
    z.strictObject({
      issue_number: field.item,
      labels: z.array(field.name(MAX_LABEL_LENGTH)).min(1).max(MAX_LABELS),
      repo: field.repo,
    }),
  items: ({ issue_number }) => [issue_number],
  // GitHub ignores case and outer spaces in a label, so a rule that forbids `release` must also meet `Release `.
  facts: ({ labels }) => ({ labels: [...new Set(labels.flatMap((label) => [label, label.trim().toLowerCase()]))] }),
  summary: ({ issue_number, labels }) => `Label ${showItem(issue_number)} with ${labels.join(', ')}`,

  async apply({ issue_number, labels }, delivery) {
    // Adding a label that is there changes nothing.
    await delivery.client.rest.issues.addLabels({
      ...delivery.repo,
      issue_number: delivery.number(issue_number),
      labels,
    });
    return {};
  },
});
