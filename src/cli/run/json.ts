import type { ToolCall } from '../../agent/agent.ts';
import { emptyReport, type Report } from '../../formats/report.ts';

export interface Exchange {
  prompt: string;
  toolCalls: ToolCall[];
  /** The path of the decision log, once an agent has run. */
  records: string | null;
}

/** The Report, and what the model was given and did. */
export function jsonOf(report: Report, { prompt, toolCalls, records }: Exchange): string {
  const branch = report.push?.status === 'applied' ? report.push.branch : null;
  const message = report.message || report.problems.join('\n');
  return JSON.stringify({ ...report, message, prompt, branch, tool_calls: toolCalls, records }, null, 2);
}

export function jsonOfError(problem: string): string {
  return jsonOf(emptyReport(null, { problem }), { prompt: '', toolCalls: [], records: null });
}
