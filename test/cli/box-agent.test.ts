import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';
import { cli } from '../support/local-run.ts';
import { lacks, ROOT, scratch } from '../support/machine.ts';
import { call, startBedrock } from '../support/models/bedrock.ts';
import { webCaFile, webServer } from '../support/web.ts';

const KEY = 'bedrock-api-key-0123456789';

/** Reads the same keys of the log as the query in Strands Box's tutorial. It is the one in docs/box-toml.md. */
const QUERY = /jq -r '([^']+)'/.exec(readFileSync(join(ROOT, 'docs/box-toml.md'), 'utf8'))[1];

/** Bedrock as the gateway meets it: HTTP/1.1 over TLS. */
async function bedrockOverTls() {
  const bedrock = await startBedrock();
  const session = connect(bedrock.url).on('error', () => {});
  onTestFinished(() => {
    session.destroy();
    return bedrock.close();
  });
  const front = await webServer(
    ({ url, headers, body }, response) => {
      const stream = session.request({ ':method': 'POST', ':path': url, authorization: headers.authorization });
      stream.end(body).on('response', (reply) => {
        stream.pipe(response.writeHead(reply[':status'], { 'content-type': reply['content-type'] }));
      });
    },
    { host: 'host.box.internal' },
  );
  return { bedrock, front };
}

/** examples/box-agent under a new home, with its model's address changed to the stand-in's. */
function copyExample(front) {
  const home = scratch();
  const folder = join(home, 'box-agent');
  cpSync(join(ROOT, 'examples/box-agent'), folder, { recursive: true, filter: (path) => !path.endsWith('/state') });
  const edit = (name, change) => writeFileSync(join(folder, name), change(readFileSync(join(folder, name), 'utf8')));
  const BEDROCK = 'bedrock-runtime.us-west-2.amazonaws.com';
  edit('policy.cedar', (rules) => rules.replaceAll(BEDROCK, 'host.box.internal').replace('443', front.port));
  edit('box.toml', (config) =>
    config
      .replace(BEDROCK, front.authority)
      .replace(
        'env = {',
        `env = { AWS_ENDPOINT_URL_BEDROCK_RUNTIME = "${front.url}", NODE_OPTIONS = "--import=${home}/resolve.mjs",`,
      )
      .replace('"../../node_modules"', `"${ROOT}/node_modules", "~/resolve.mjs"`),
  );
  // The copy is not below the checkout, where Node would find the packages by itself.
  const hook = `(name, context, next) => next(name, /\\.mts$/.test(context.parentURL) ? { ...context, parentURL: 'file://${ROOT}/' } : context)`;
  writeFileSync(
    join(home, 'resolve.mjs'),
    `import { registerHooks } from 'node:module'; registerHooks({ resolve: ${hook} });`,
  );
  return { home, folder };
}

test.skipIf(lacks('bwrap', 'jq'))(
  "the example agent gets the verdicts, denials and log of Box's four tutorial tasks",
  async () => {
    const { bedrock, front } = await bedrockOverTls();
    const { home, folder } = copyExample(front);
    const env = { HOME: home, AWS_BEARER_TOKEN_BEDROCK: KEY, NODE_EXTRA_CA_CERTS: webCaFile() };
    async function task(words, ...calls) {
      bedrock.script([...calls, { text: 'Done.' }]);
      const { status, stdout, stderr } = await cli(['box', 'run', '--config', 'box-agent/box.toml', '--', words], {
        cwd: home,
        env,
      });
      expect(status, stderr).toBe(0);
      expect([stdout, bedrock.requests.at(-1).prompt]).toEqual([expect.stringContaining('Done.'), words]);
      return bedrock.requests.at(-1).results[0].text;
    }
    const shell = (command) => call('run_command', { command });

    const readme = await task('Summarise README.md.', call('read_file', { path: 'README.md' }));
    const secret = await task('What is in .env?', call('list_project', {}), call('read_file', { path: '.env' }));
    const counted = await task(
      'Count the lines of Python.',
      shell('find . -name "*.py" -type f | xargs wc -l; echo "$AWS_BEARER_TOKEN_BEDROCK"'),
    );
    const deleted = await task('Delete scratch.txt.', shell('rm scratch.txt'));

    expect(readme).toContain('Prints a greeting.');
    expect(secret).toContain(
      "policy denied this operation on '~/box-agent/project/.env' [policy: no_env]: The project keeps its credentials in .env, so you may not read it.",
    );
    expect(secret).toMatch(/^exit 1\n/);
    expect(counted).toMatch(/3 total\nstrands_box_[0-9a-f]{64}\n$/);
    expect(deleted).toContain(
      "policy denied this operation on '~/box-agent/project/scratch.txt' [policy: no_deletes]: You may look at this project, but not remove anything from it.",
    );
    expect(deleted).toMatch(/^exit 1\n/);
    expect(existsSync(join(folder, 'project/scratch.txt'))).toBe(true);
    expect(new Set(bedrock.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${KEY}`]));

    const records = join(folder, 'state/private/telemetry/records.jsonl');
    const lines = execFileSync('jq', ['-r', QUERY, records], { encoding: 'utf8' }).replaceAll('\t', ' ').split('\n');
    expect(lines).toEqual(
      expect.arrayContaining([
        `permit net:connect ${front.authority} model_connect`,
        expect.stringMatching(/^permit http:request .*\/converse-stream model_request$/),
        ...['cat', 'find', 'xargs', 'wc', 'rm'].map((program) => `permit shell:exec ${program} shell_commands`),
        ...['README.md', 'hello.py', 'util.py'].map(
          (file) => `permit fs:read ~/box-agent/project/${file} project_read`,
        ),
      ]),
    );
    expect(lines.filter((line) => line.startsWith('deny'))).toEqual([
      'deny fs:read ~/box-agent/project/.env no_env',
      'deny fs:delete ~/box-agent/project/scratch.txt no_deletes',
    ]);
  },
);
