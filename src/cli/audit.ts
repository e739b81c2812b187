import { Command } from 'commander';

export const auditCommand = new Command('audit')
  .description('Show what a decision log records: what ran, what was refused, files, hosts, tokens and time.')
  .argument('<records>', 'a records.jsonl')
  .action(async (records: string) => {
    const { renderAudit } = await import('../policy/audit.ts');
    process.stdout.write(await renderAudit(records));
  });
