import { revealInvisible } from '../text/invisible.ts';
import { codeBlock, codeSpan } from '../text/quote.ts';

/**
 * A write in full, as Markdown. It shows every argument, whatever the kind of write, and shows text as its source:
 * rendered, a comment or a link's address would be hidden from whoever approves it.
 */
export function previewOf(kwargs: Record<string, unknown>): string {
  const blocks = Object.entries(kwargs).flatMap(([name, value]) => {
    if (value === null || value === undefined) return [];
    if (Array.isArray(value) && typeof value[0] === 'object') {
      return value.map((entry, index) => `**${name} ${index + 1} of ${value.length}**\n\n${previewOf(entry)}`);
    }
    const texts = [value].flat().map((entry) => revealInvisible(String(entry)));
    if (/body|_text$/.test(name)) return `${name}:\n\n${codeBlock(texts.join(''), 'markdown')}`;
    return `${name}: ${texts.map(codeSpan).join(', ')}`;
  });
  return blocks.join('\n\n');
}
