import * as z from 'zod';
import { defineTool, type Part, type Tool } from '../tool.ts';

const AT_ONCE = 3;
const MAX_TASKS = 8;

/** `ask` runs one sub-agent to its end. A sub-agent's tools leave this one out, so delegation is one level deep. */
export function delegateTool(ask: (task: string, number: number) => Promise<Part>): Tool {
  return defineTool({
    name: 'delegate',
    description:
      `Gives each task to a sub-agent that can only read and search, ${AT_ONCE} at a time, and returns their answers. ` +
      'Use it for wide searches whose details you do not need. A sub-agent sees nothing of this conversation, and ' +
      'spends your turns and tokens.',
    schema: z.strictObject({
      tasks: z.array(z.string().trim().min(1)).min(1).max(MAX_TASKS).describe('Questions that each stand alone.'),
    }),
    async run({ tasks }) {
      const answers: Part[] = [];
      const waiting = tasks.entries();
      const work = async () => {
        for (const [index, task] of waiting) answers[index] = await ask(task, index + 1);
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      return answers;
    },
  });
}
