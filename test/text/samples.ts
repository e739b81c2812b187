import { Secrets } from '../../src/text/secrets.ts';

const secrets = new Secrets();
secrets.add('the-job-secret');

export const AUDIENCE = {
  serverUrl: 'https://github.com',
  repository: 'acme/widgets',
  people: ['ada', 'Grace'],
  issues: [7],
  secrets,
};

/** Ordinary writing, much of which needs a character that leaves no mark of its own. */
export const SCRIPTS = [
  ['Persian', 'می\u200cخواهم این را درست کنم'],
  ['Hindi', 'क्\u200dष और क्\u200cष'],
  ['Sinhala', 'ශ්\u200dරී ලංකා'],
  ['Malayalam', 'അവന്\u200d വന്നു'],
  ['Bengali', 'র\u200d্যাব'],
  ['Hebrew with a direction mark', 'שפת C++\u200e היא טובה!\u200f'],
  ['Arabic', '\u0600١٢٣ مرحبا بالعالم'],
  ['Thai', 'ภาษา\u200bไทย'],
  ['Khmer', 'ភាសា\u200bខ្មែរ'],
  ['Mongolian', 'ᠮᠣᠩᠭ\u180bᠣᠯ ᠬᠠᠷ\u180eᠠ'],
  ['Japanese with a variant glyph', '葛\u{e0100}城市、全角\u3000スペース'],
  ['Korean', '한국어 텍스트'],
  ['French and Vietnamese', 'Voilà\u202f: «\u00a0tie\u0302\u0301ng Việt\u00a0»'],
  ['emoji', '👩🏽\u200d💻 👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 ⚠\ufe0f ℹ\ufe0f 1\ufe0f\u20e3 🇳🇿'],
  ['the flag of Scotland', '🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}'],
];

export function asTagCharacters(text) {
  return Array.from(text, (letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join('');
}
