import * as z from 'zod';
import { applyEdit, combineEdits } from '../edit.ts';
import { showItem } from '../fields.ts';
import { defineWrite } from '../kind.ts';

export const updateIssue = defineWrite({
  name: 'update_issue',
  description:
    "Changes an issue's title, body or state. The body is replaced whole: to add to it, repeat its present text exactly.",
  schema: (field) =>
    z
      .strictObject({
        issue_number: field.item,
        title: field.title.nullish(),
        body: field.body.nullish(),
        state: z.enum(['open', 'closed']).nullish(),
        repo: field.repo,
      })
      .refine(
        ({ title, body, state }) => title || body?.trim() || state,
        'Nothing to change: give title, body or state.',
      ),
  items: ({ issue_number }) => [issue_number],
  combine: combineEdits,
  facts: ({ state }) => (state ? { state } : {}),
  summary({ issue_number, title, body, state }) {
    const verbs = [(title || body) && 'edit', state === 'closed' && 'close', state === 'open' && 'reopen'];
    return `${verbs
      .filter(Boolean)
      .join(' and ')
      .replace(/^./, (letter) => letter.toUpperCase())} ${showItem(issue_number)}`;
  },

  async apply({ issue_number, title, body, state }, delivery) {
    const { issues } = delivery.client.rest;
    const issue = { ...delivery.repo, issue_number: delivery.number(issue_number) };
    const { data: stored } = await issues.get(issue);
    const more = state && state !== stored.state ? { state } : undefined;
    const send = (texts: object) => issues.update({ ...issue, ...texts, ...more });
    return applyEdit(
      { number: issue.issue_number, wanted: { title, body }, stored, changesMore: !!more, send },
      delivery,
    );
  },
});
