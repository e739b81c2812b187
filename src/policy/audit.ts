import { NO_USAGE, type Usage } from '../formats/proposal.ts';
import { codeSpan } from '../text/quote.ts';
import { cut, visible } from '../text/visible.ts';
import { type LoggedRecord, readLog } from './read-log.ts';
import { parseLoggedFields } from './recorded.ts';
import { DECISION_SCOPE, USAGE_SCOPE } from './records.ts';
import { Tally } from './tally.ts';

const DELIVERY_COLUMNS = ['What', 'Verdict', 'Rule', 'Actor', 'Approver', 'Time'];
const MAX_ACTORS = 20;
/** A build starts its compiler thousands of times, which would crowd out the other commands. */
const MAX_STARTS_IN_FULL = 25;
const MAX_PROGRAMS = 1000;
/** An install or a commit writes thousands of files in these, which would crowd out the files that matter. */
const BULK_FOLDER = /(?<=\/(?:\.git|node_modules|\.venv|venv|__pycache__)\/).*/s;

/** What a decision log says happened, as Markdown that fits a job summary whatever the log's size. */
export async function renderAudit(file: string): Promise<string> {
  const audit = new Audit();
  const damaged = await readLog(file, (record) => audit.add(record));
  const notice = damaged > 0 ? `Damaged lines, which were skipped: ${damaged}.\n` : '';
  return ['## Audit\n', notice, ...audit.render()].filter(Boolean).join('\n');
}

class Audit {
  readonly #refusingRules = new Tally('Rules that refused', 'Rule');
  readonly #refused = new Tally('Refused', 'Rule', 'Action', 'On');
  readonly #writes = new Tally('Writes', ...DELIVERY_COLUMNS);
  readonly #commits = new Tally('Paths in commits', ...DELIVERY_COLUMNS);
  readonly #tools = new Tally('Tools called', 'Tool');
  readonly #commands = new Tally('Commands run', 'Command');
  readonly #files = new Tally('Files changed', 'Path', 'Action');
  readonly #hosts = new Tally('Hosts reached', 'Host', 'Rule');
  readonly #starts = new Map<string, number>();
  readonly #actors = new Set<string>();
  readonly #usage = new Map(Object.keys(NO_USAGE).map((name) => [name, 0]));
  #permitted = 0;
  #denied = 0;
  #first = Number.POSITIVE_INFINITY;
  #last = 0;

  add(record: LoggedRecord): void {
    if (record.scope === USAGE_SCOPE) this.#addUsage(record);
    if (record.scope !== DECISION_SCOPE) return;
    this.#first = Math.min(this.#first, record.time);
    this.#last = Math.max(this.#last, record.time);
    const actor = record.get('strands.command.actor');
    if (actor && this.#actors.size < MAX_ACTORS) this.#actors.add(cut(actor, 100));
    const [verdict = '', action = '', resource = '', rule = ''] = ['verdict', 'action', 'resource', 'rule'].map((key) =>
      record.get(`strands.box.policy.${key}`),
    );
    if (verdict !== 'permit') {
      this.#denied++;
      this.#refusingRules.add([rule]);
      this.#refused.add([rule, action, resource]);
      return;
    }
    this.#permitted += record.count;
    if (action === 'github:write' || action === 'git:push') {
      const approver = record.get('strands.command.approver');
      const held = !approver && record.get('strands.command.approval');
      const table = action === 'git:push' ? this.#commits : this.#writes;
      table.add([resource, held ? 'held' : verdict, rule, actor, approver, timeOf(record.time)]);
    } else if (action === 'tool:call' || action === 'mcp:call') {
      this.#tools.add([resource]);
    } else if (action.startsWith('shell:')) {
      this.#addCommand(resource, record.get('process.command_args'));
    } else if (/^fs:(write|delete|move)$/.test(action)) {
      this.#addFile(resource, action, record);
    } else if (action === 'http:request' || record.get('strands.command.declared')) {
      // A permitted connection alone reaches nothing: its address or its request may still be refused.
      this.#hosts.add([`${record.get('server.address')}:${record.get('server.port')}`, rule], { count: record.count });
    }
  }

  render(): string[] {
    const tables = [
      this.#files,
      this.#refusingRules,
      this.#refused,
      this.#tools,
      this.#commands,
      this.#hosts,
      this.#writes,
      this.#commits,
    ];
    return [this.#overview(), ...tables.map((table) => table.render())];
  }

  /** Tracked files come first, then new ones, then those with a new mode, and last what git ignores. */
  #addFile(path: string, action: string, record: LoggedRecord): void {
    const git = record.get('strands.command.git');
    const shown = git === 'tracked' ? path : path.replace(BULK_FOLDER, '*');
    const isMode = parseLoggedFields(record.get('strands.command.request'))?.operation === 'set_permissions';
    const rank = git === 'ignored' || shown !== path ? 3 : isMode ? 2 : git === 'tracked' ? 0 : 1;
    this.#files.add([shown, action], { count: record.count, rank });
  }

  #addCommand(program: string, command: string): void {
    const starts = this.#starts.get(program) ?? 0;
    if (this.#starts.size < MAX_PROGRAMS) this.#starts.set(program, starts + 1);
    this.#commands.add([starts < MAX_STARTS_IN_FULL && command ? command : `${program} …`]);
  }

  #addUsage(record: LoggedRecord): void {
    for (const [name, sum] of this.#usage)
      this.#usage.set(name, sum + Number(record.get(`strands.command.usage.${name}`)));
  }

  #overview(): string {
    const used = (name: keyof Usage) => this.#usage.get(name) ?? 0;
    const decisions = this.#permitted + this.#denied;
    const facts = [
      `Decisions: ${decisions} (${this.#permitted} permitted, ${this.#denied} refused)`,
      decisions > 0 && `From ${timeOf(this.#first)} to ${timeOf(this.#last)}`,
      this.#actors.size > 0 && `Asked for by: ${[...this.#actors].map((actor) => codeSpan(visible(actor))).join(', ')}`,
      used('turns') > 0 && `Time: ${Math.round(used('seconds'))} s. Turns: ${used('turns')}`,
      used('turns') > 0 &&
        `Tokens: ${used('input_tokens')} in, ${used('output_tokens')} out, ` +
          `${used('cache_read_tokens')} read from the cache, ${used('cache_write_tokens')} written to it`,
      used('cost_usd') > 0 && `Cost: ${used('cost_usd').toFixed(2)} USD`,
    ];
    return facts.map((fact) => (fact ? `- ${fact}\n` : '')).join('');
  }
}

function timeOf(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+/, '');
}
