import { UserError } from '../../errors.ts';
import type { Log } from '../../log.ts';
import { checkWorkflow } from '../doctor/workflow.ts';
import { movedOver } from '../original.ts';
import { readWorkflow, type WorkflowText } from '../workflow-file.ts';
import type { WorkingTree } from '../working-tree.ts';
import { type Ask, confirm } from './choices.ts';
import { replaceFile } from './generated-file.ts';
import type { RepositoryRef } from './source.ts';

interface MoveOptions {
  tree: WorkingTree;
  originals: WorkflowText[];
  source: RepositoryRef;
  /** The flags that were given, and that only a new workflow can follow. */
  unusable: string[];
  ask: Ask | undefined;
  log: Log;
}

/** Moves the Python version's workflows over in place. A new one beside them would answer each command again. */
export async function moveOver({ tree, originals, source, unusable, ask, log }: MoveOptions): Promise<void> {
  const found = `${originals.map(({ path }) => path).join(' and ')} uses the Python version's actions`;
  const instead = 'For a new workflow, delete that one first: both would answer each command.';
  if (unusable.length > 0)
    throw new UserError(`${found}. To move it over, run init without ${unusable.join(' ')}. ${instead}`);
  if (!(await confirm(`${found}. Move it over, keeping its role and secrets?`, true, ask, log)))
    throw new UserError(`Nothing was written. ${instead}`);

  const moves = originals.map((original) => {
    const { text, added } = movedOver(original, source);
    return { path: original.path, text, added, diagnoses: checkWorkflow(readWorkflow({ path: original.path, text })) };
  });
  for (const { path, text, added, diagnoses } of moves) {
    await replaceFile(tree, path, text);
    const steps = added.length > 0 ? `, with steps for what its runner used to install: ${added.join(', ')}` : '';
    log.info(`moved ${path} over${steps}`);
    for (const diagnosis of diagnoses) if (diagnosis.state !== 'ok') log.warn(diagnosis.text);
  }
  log.info('Read "Check first" in docs/migration.md: agents now run in a box.');
}
