export function isBot(login: string): boolean {
  return login.endsWith('[bot]');
}

/** `list` has commas or spaces between its names, and `[bot]` may be left off. Ask only about a bot. */
export function isListedBot(login: string, list: string): boolean {
  const bare = (name: string) => name.toLowerCase().replace(/\[bot\]$/, '');
  return list.split(/[\s,]+/).some((name) => bare(name) === bare(login));
}
