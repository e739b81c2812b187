import * as z from 'zod';
import { showItem } from '../fields.ts';
import { defineWrite } from '../kind.ts';

export const addSubIssue = defineWrite({
  name: 'add_sub_issue',
  description: 'Makes the issue sub_issue_number a sub-issue of issue_number.',
  schema: (field) =>
    z
      .strictObject({ issue_number: field.item, sub_issue_number: field.item, repo: field.repo })
      .refine((link) => link.issue_number !== link.sub_issue_number, 'An issue cannot be its own sub-issue.'),
  items: ({ issue_number, sub_issue_number }) => [issue_number, sub_issue_number],
  summary: (link) => `Make ${showItem(link.sub_issue_number)} a sub-issue of ${showItem(link.issue_number)}`,

  async apply({ issue_number, sub_issue_number }, delivery) {
    const { client, repo } = delivery;
    const { issues } = client.rest;
    const parent = { ...repo, issue_number: delivery.number(issue_number) };
    const { data: child } = await issues.get({ ...repo, issue_number: delivery.number(sub_issue_number) });
    const find = async () =>
      (await client.paginate(issues.listSubIssues, { ...parent, per_page: 100 })).find(({ id }) => id === child.id);
    const create = () => issues.addSubIssue({ ...parent, sub_issue_id: child.id });
    if (!(await find())) await client.createOnce<unknown>({ find, create });
    return { url: child.html_url };
  },
});
