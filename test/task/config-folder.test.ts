import { expect, test } from 'vitest';
import { commandScene } from './scene.ts';

test.each([
  ['.github/strands/Policy.cedar', '.github/strands/Policy.cedar', 'policy.cedar'],
  ['.github/strands/box.TOML', '.github/strands/box.TOML', 'box.toml'],
  ['.github/strands/Agents/docs.sop.md', '.github/strands/Agents', 'agents'],
  ['.github/Strands/policy.cedar', '.github/Strands', 'strands'],
])('no run goes on without %s', async (file, found, wanted) => {
  const { repo, command } = await commandScene({ files: { [file]: '' } });
  await expect(command(repo.openIssue({ title: 'Add paging' }), '/strands implement')).rejects.toThrow(
    `No run reads ${found}, as letter case counts. Rename it to ${wanted}.`,
  );
});
