/** Reads what a step leaves behind, by the runner's rules. */

function unescaped(text) {
  return text.replaceAll('%0D', '\r').replaceAll('%0A', '\n').replaceAll('%25', '%');
}

/** The runner takes `::name::` after any indent, and `##[name]` anywhere in a line. */
function commandIn(line) {
  const [, name, value] =
    /^\s*::([^\s:]+)(?: .*?)?::(.*)$/.exec(line) ?? /##\[([^\s\]]+)[^\]]*\](.*)$/.exec(line) ?? [];
  return name ? { name, value: unescaped(value) } : null;
}

export function readLog(output, jobSecrets) {
  const commands = [];
  const masks = [];
  const lines = [];
  const masked = (text) => [...jobSecrets, ...masks].reduce((shown, secret) => shown.replaceAll(secret, '***'), text);
  let resumeWith = null;
  for (const line of output.split(/\r\n?|\n/)) {
    const command = commandIn(line);
    if (resumeWith && command?.name === resumeWith) resumeWith = null;
    else if (resumeWith || !command) lines.push(masked(line));
    else if (command.name === 'stop-commands') resumeWith = command.value;
    else if (command.name === 'add-mask') masks.push(...[command.value].filter(Boolean));
    else if (command.name !== 'debug') {
      commands.push({ name: command.name, value: masked(command.value) });
      lines.push(`[${command.name}] ${masked(command.value)}`);
    }
  }
  const annotations = (kind) => commands.filter(({ name }) => name === kind).map(({ value }) => value);
  return { log: lines.join('\n'), commands, masks, errors: annotations('error'), warnings: annotations('warning') };
}

export function readOutputs(text) {
  const outputs = {};
  const rest = text.replace(/^([^\n=<]+)(?:<<(.+)\n([\s\S]*?)\n\2|=(.*))$/gm, (_, name, __, block, inline) => {
    outputs[name] = block ?? inline;
    return '';
  });
  if (rest.trim()) throw new Error(`Malformed GITHUB_OUTPUT: ${rest.trim()}`);
  return outputs;
}
