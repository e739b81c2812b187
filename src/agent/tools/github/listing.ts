import { isTrusted } from '../../../discussion/discussion.ts';
import { signature } from '../../../discussion/passages.ts';
import { canWrite, type Passage } from '../../../formats/task.ts';
import type { Authored } from '../../../github/reader.ts';
import { stripInvisible } from '../../../text/invisible.ts';

interface ListingRow extends Pick<Authored, 'author' | 'body'> {
  text: string;
  labels?: readonly string[];
}

/** One line for each row. Rows by people without write access are set apart, so that one fence holds them all. */
export function listing(what: string, rows: readonly ListingRow[]): Passage[] {
  return [true, false].flatMap((trusted) => {
    const lines = rows.filter((row) => isTrusted(row) === trusted).map(line);
    const source = `${what} by people ${trusted ? 'with' : 'without'} write access`;
    return lines.length > 0 ? { source, trusted, text: lines.join('\n') } : [];
  });
}

function line({ text, author, labels = [] }: ListingRow): string {
  const by = canWrite(author) || author.role === 'triage' ? signature(author) : `@${author.login}`;
  return stripInvisible(`${text} | ${by}${labels.length > 0 ? ` | ${labels.join(', ')}` : ''}`).replace(/\s+/g, ' ');
}
