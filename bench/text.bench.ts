/**
 * Whether the sanitisers take linear time on hostile input. Each text repeats a pattern on which a Markdown parser or
 * a regular expression is known to take quadratic time. The figure is the time for 64,000 characters, about GitHub's
 * limit, over the time for 16,000, as medians of interleaved runs of CPU time: 4 is linear, and 16 quadratic. The
 * last row compares the slowest hostile text with ordinary Markdown of the same length.
 */
import { sanitiseInbound } from '../src/text/inbound.ts';
import { sanitiseOutbound } from '../src/text/outbound.ts';
import { Secrets } from '../src/text/secrets.ts';
import { interleaved, row } from './measure.ts';

const ORDINARY =
  '## Change\n\nThanks, @ada: [this](https://example.com/a) moves `parse()` to **one** place.\n\n- A test\n\n';
const PATTERNS = ['a]', '[a](', '![a', '*a_ ', '> ', '- ', '`a``', 'a<!--', '<a b="', '@a', 'fix <b>', '&#x', 'ghs_'];
const HOSTILE = [
  // In paragraphs short enough to be parsed.
  ...PATTERNS.map((pattern) => `${pattern.repeat(1000 / pattern.length)}\n\n`),
  ...['a]', 'a\n=\n', '> a\n\n', '|a\n|-\n', '|a', '[a]: b\n', '\u200b', 'www.', ' ', '<div>\n'],
];
/** Below this, a time is mostly noise, and so is a ratio of two. */
const FLOOR_MS = 20;

const secrets = new Secrets();
secrets.add('a-secret-of-this-job');
const audience = { serverUrl: 'https://github.com', repository: 'acme/widgets', people: ['ada'], issues: [1], secrets };

function work(pattern, length) {
  const text = `<!-- a --> @eve\n\n${pattern.repeat(length / pattern.length)}`;
  return () => {
    const before = process.threadCpuUsage();
    sanitiseInbound(text);
    sanitiseOutbound(text, audience);
    const { user, system } = process.threadCpuUsage(before);
    return Math.max((user + system) / 1000, FLOOR_MS);
  };
}

const measured = [];
for (const pattern of HOSTILE) {
  const { short, long } = await interleaved(1, { short: work(pattern, 16_000), long: work(pattern, 64_000) });
  measured.push({ pattern, long, growth: long / short });
}
const worst = (key) => measured.toSorted((a, b) => b[key] - a[key])[0];
const detail = ({ pattern, long }) =>
  `worst of ${HOSTILE.length} patterns: ${JSON.stringify(pattern.slice(0, 8)).replaceAll('|', '\\|')}, ${Math.round(long)} ms`;

row('Sanitising 4× as much hostile text', worst('growth').growth, { atMost: 8, detail: detail(worst('growth')) });
const { ordinary, hostile } = await interleaved(3, {
  ordinary: work(ORDINARY, 64_000),
  hostile: work(worst('long').pattern, 64_000),
});
row('Sanitising hostile text, against ordinary Markdown', hostile / ordinary, {
  atMost: 20,
  detail: detail(worst('long')),
});
