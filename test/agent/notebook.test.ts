import { expect, test } from 'vitest';
import { notebookTool } from '../../src/agent/tools/notebook.ts';

function notebook(text = undefined) {
  const tool = notebookTool(new Map(text === undefined ? [] : [['default', text]]));
  return (input) => tool.run(tool.schema.parse(input), new AbortController().signal);
}

test.each([
  [{ new_str: 'x' }, 'a\nb\nc\nx'],
  [{ old_str: 'b', new_str: '$& x' }, 'a\n$& x\nc'],
  [{ insert_line: 0, new_str: 'x' }, 'x\na\nb\nc'],
  [{ insert_line: 2, new_str: 'x\ny' }, 'a\nb\nx\ny\nc'],
  [{ insert_line: -1, new_str: 'x' }, 'a\nb\nc\nx'],
  [{ insert_line: 'b', new_str: 'x' }, 'a\nb\nx\nc'],
  [{ insert_line: '1', new_str: 'x' }, 'a\nx\nb\nc'],
])('writing %j to a notebook gives %j', async (input, text) => {
  const use = notebook('a\nb\nc');
  await use({ mode: 'write', ...input });
  expect(await use({ mode: 'read' })).toBe(text);
});

test.each([
  [{ mode: 'write' }, 'write needs new_str'],
  [{ mode: 'write', old_str: 'a', new_str: 'x' }, 'occurs 2 times'],
  [{ mode: 'write', old_str: 'b', insert_line: 1, new_str: 'x' }, 'not both'],
  [{ mode: 'write', insert_line: 9, new_str: 'x' }, "within the notebook's 3 lines"],
  [{ mode: 'write', insert_line: 'z', new_str: 'x' }, 'No line holds "z"'],
  [{ mode: 'read', read_range: [4, 5] }, "within the notebook's 3 lines"],
  [{ mode: 'read', name: '__proto__' }, 'There is no notebook "__proto__". Notebooks: "default" (3 lines).'],
])('%j is refused, and the notebook stays as it was', async (input, message) => {
  const use = notebook('a\nb\na');
  await expect(use(input)).rejects.toThrow(message);
  expect(await use({ mode: 'read' })).toBe('a\nb\na');
});

test('notebooks are created, listed, read by lines and cleared', async () => {
  const use = notebook();
  await use({ mode: 'create', name: 'plan', new_str: 'a\nb\nc\n' });
  expect(await use({ mode: 'list' })).toBe('Notebooks: "plan" (3 lines).');
  expect(await use({ mode: 'read', name: 'plan', read_range: [2, -1] })).toBe('2: b\n3: c');
  await use({ mode: 'clear', name: 'plan' });
  expect(await use({ mode: 'read', name: 'plan' })).toBe('Notebook "plan" is empty.');
});

test('notebooks together hold no more than their limit', async () => {
  const use = notebook('x'.repeat(150_000));
  await expect(use({ mode: 'create', name: 'more', new_str: 'x'.repeat(60_000) })).rejects.toThrow(
    '200000 characters in all',
  );
});
