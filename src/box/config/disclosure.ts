import type { StandaloneBoxConfig } from './standalone.ts';

/** What a box may do with no decision, for whoever starts it. */
export function disclose({ name, file, policy, command, grants, routes, forwards }: StandaloneBoxConfig): string[] {
  const row = (label: string, text: string) => `  ${label.padEnd(12)}${text}`;
  return [
    `box ${name}, from ${file}`,
    policy ? `policy ${policy}` : 'no policy is named, so every decision is a denial',
    [
      `[agent] runs ${command[0]} with no policy decision over these paths:`,
      ...Object.entries(grants).flatMap(([kind, paths]) => paths.map((path) => row(kind, path))),
      row('read', 'the system directories, and the toolchains on PATH'),
      row('write', "the box's own /tmp and home"),
    ].join('\n'),
    ...routes.map(
      ({ name, variable, always }) =>
        `[egress.${name}] ${variable} holds a stand-in${always ? ', and the secret is added even to requests without it' : ''}`,
    ),
    ...forwards.map(({ name, port, to }) => `[forward.${name}] 127.0.0.1:${port} leads to ${to.host}:${to.port}`),
  ];
}
