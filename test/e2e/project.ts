import { call } from '../support/models/bedrock.ts';

export const PROJECT = {
  'package.json': '{ "type": "module" }\n',
  'sum.js': 'export function sum(numbers) {\n  return numbers.slice(1).reduce((a, b) => a + b, 0);\n}\n',
  'check.js':
    "import { sum } from './sum.js';\n\nif (sum([1, 2]) !== 3) throw new Error('wrong sum');\nconsole.log('right sum');\n",
};

export const ISSUE = { title: 'sum skips the first number', body: '`sum([1, 2])` gives 2. Run `node check.js`.' };

export const shell = (command) => call('shell', { command });

export const EDIT = call('str_replace_based_edit_tool', {
  command: 'str_replace',
  path: 'sum.js',
  old_str: '.slice(1)',
  new_str: '',
});

/** The model's side of fixing the issue. */
export function fixTurns(base = 'main') {
  return [
    shell('node check.js'),
    EDIT,
    shell('node check.js && git commit -qam "Add every number"'),
    call('create_pull_request', { title: 'Add every number', head: 'agent-tasks/1', base, body: 'Resolves #1' }),
    { text: 'The sum is right now.' },
  ];
}
