import type { Person } from '../formats/task.ts';

/** The trailer that credits whoever asked. Null in a local run, which knows no account. */
export function coAuthorTrailer({ login, id }: Person): string | null {
  return id === null ? null : `Co-authored-by: ${login} <${id}+${login}@users.noreply.github.com>`;
}

/** Adds the trailer as the agent commits, so that the commit ids that it quotes are the ones that get pushed. */
export function coAuthorHook(actor: Person): string {
  const trailer = coAuthorTrailer(actor)?.replaceAll("'", '');
  const add = `exec git interpret-trailers --in-place --if-exists addIfDifferent --trailer '${trailer}' "$1"\n`;
  return `#!/bin/sh\n${trailer ? add : ''}`;
}
