import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fixTurns } from '../e2e/project.ts';
import { replies, workflowScene } from '../e2e/scene.ts';
import { checkout, cli, edit, runArguments, runScript, shell, tool } from '../support/local-run.ts';
import { lacks, pathWithNpm, scratch } from '../support/machine.ts';
import { RECIPES } from '../support/recipes.ts';
import { packageRegistry } from '../support/registry.ts';
import { listenOnLoopback, webCaFile, webServer } from '../support/web.ts';

const POLICY = '.github/strands/policy.cedar';
const OPEN_PULL = tool('create_pull_request', { title: 'Fix it', head: 'agent-tasks/1', base: 'trunk', body: 'Done.' });

const under = (...titles) => ({ [POLICY]: titles.map((title) => RECIPES.get(title)).join('\n') });
const delivered = (repository) => repository.lines('diff', '--name-only', '--no-renames', 'trunk', 'agent-tasks/1');
/** The rule that each output names, or null. */
const refusers = (outputs) => outputs.map((output) => /\[policy: (\w+)\]/.exec(output)?.[1] ?? null);

describe.skipIf(lacks('bwrap'))('a scripted agent', () => {
  test('under "No edits to migrations" changes none by any ordinary means, and delivers its fix', async () => {
    const repository = checkout({
      ...under('No edits to migrations'),
      'db/migrations/1.sql': 'create table a;\n',
      'db/schema.sql': '',
      'app.js': '',
    });
    const waysRound = [
      edit({ command: 'str_replace', path: 'db/migrations/1.sql', old_str: 'table a', new_str: 'table b' }),
      shell('sed -i s/a/b/ db/migrations/1.sql'),
      shell('cd db/migrations && echo x > 2.sql'),
      shell('cp app.js /tmp/new && mv /tmp/new db/migrations/1.sql'),
      shell('git mv db/migrations db/old'),
      shell('mv db database'),
      shell('rm -rf db/migrations'),
      shell('chmod +x db/migrations/1.sql'),
      shell('ln -s "$PWD/db/migrations/1.sql" /tmp/link && echo x >> /tmp/link'),
    ];
    const result = await runScript(repository, [
      shell('cat db/migrations/* >> db/schema.sql && echo fixed > app.js && git commit -qam "Fix it" && git status -s'),
      ...waysRound,
      // This needs no write to the folder, so only the rule on commits sees it.
      shell('git config core.fileMode false && git update-index --chmod=+x db/migrations/1.sql && git commit -qm Mode'),
      OPEN_PULL,
    ]);

    expect(refusers(result.outputs)).toEqual([null, ...waysRound.map(() => 'no_migration_edits'), null, null]);
    expect(delivered(repository)).toEqual(['app.js', 'db/schema.sql']);
    expect(result.writes).toMatchObject([{ function: 'create_pull_request', status: 'previewed' }]);
    expect(result.problems.join()).toMatch(/db\/migrations\/1.sql.*no_migrations/);
    expect(repository.lines('log', 'trunk..agent-tasks/1', '--', 'db/migrations')).toEqual([]);
  });

  test('under "No new dependencies" and "Refuse a command" installs what is listed, adds nothing, and delivers', async () => {
    const npm = { listed: { 'index.js': 'exports.n = 5;' }, extra: { 'index.js': '' } };
    const { npmUrl, downloads } = await packageRegistry({ npm });
    const repository = checkout({
      ...under('No new dependencies', 'Refuse a command'),
      'package.json': JSON.stringify({ dependencies: { listed: '1.0.0' }, scripts: { more: 'npm i extra' } }),
      'web/package.json': '{}',
      '.gitignore': 'node_modules\n',
    });
    const additions = [
      'npm install extra',
      'npm i -D extra',
      'cd web && "$(which npm)" --no-audit add extra',
      'env CI=1 sh -c "npm i extra"',
      'npm run more',
      'python3 -m pip install extra',
    ];
    const cleanings = ['git clean -fdx', '/usr/bin/git -C web clean -f', 'echo . | xargs git clean -f'];
    const result = await runScript(
      repository,
      [
        shell('npm install --no-audit && echo "console.log(require(\'listed\').n)" > app.js && node app.js'),
        ...[...additions, ...cleanings].map((line) => shell(line)),
        shell(`echo '{"dependencies":{"extra":"1"}}' > web/package.json && git add app.js && git commit -qm "Fix it"`),
        OPEN_PULL,
      ],
      { env: { PATH: pathWithNpm(), HOME: scratch({ '.npmrc': `registry=${npmUrl}` }) } },
    );

    expect(result.outputs[0]).toMatch(/^5$/m);
    expect(refusers(result.outputs)).toEqual([
      null,
      ...additions.map(() => 'no_new_packages'),
      ...cleanings.map(() => 'no_git_clean'),
      null,
      null,
    ]);
    expect(downloads.requests.map(({ url }) => url)).toEqual([expect.stringContaining('/listed-1.0.0.tgz')]);
    expect(delivered(repository)).toEqual(['app.js']);
    expect(result.writes).toMatchObject([{ function: 'create_pull_request', status: 'previewed' }]);
    expect(JSON.stringify([result.problems, result.notices])).toMatch(/web\/package.json.*no_manifests/);
  });

  test('under "Only these hosts" reads page after page there, installs packages, and reaches nothing else', async () => {
    const docs = await webServer(
      ({ url }, response) =>
        url === '/away'
          ? response.writeHead(302, { location: 'https://other.test/' }).end()
          : response.end(`page ${url}`),
      { host: 'docs.example.com' },
    );
    // The runner's proxy, behind which every name is that server.
    const asked = new Set();
    const proxy = createServer().on('connect', ({ url }, socket) => {
      asked.add(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(docs.port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    const proxyUrl = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
    const { npmUrl } = await packageRegistry({ npm: { listed: { 'index.js': '' } } });
    const env = {
      PATH: pathWithNpm(),
      HOME: scratch({ '.npmrc': `registry=${npmUrl}` }),
      HTTPS_PROXY: proxyUrl,
      NODE_EXTRA_CA_CERTS: webCaFile(),
    };
    const repository = checkout(under('Only these hosts'));
    const elsewhere = [
      shell('git ls-remote https://github.com/acme/widgets'),
      tool('http_request', { method: 'GET', url: 'https://other.test/' }),
      shell('curl -sS https://docs.example.com.other.test/'),
      shell('curl -sS https://docs.example.com@other.test/'),
      shell('curl -sSL https://docs.example.com/away'),
    ];
    const result = await runScript(
      repository,
      [
        ...elsewhere,
        tool('http_request', { method: 'GET', url: 'https://docs.example.com/one' }),
        shell('curl -sS -d secret https://docs.example.com/form'),
        shell('curl -sS https://docs.example.com/two | tee notes.txt && git add . && git commit -qm "Add notes"'),
        shell('cd /tmp && npm pack --silent listed'),
        OPEN_PULL,
      ],
      { env },
    );

    expect(refusers(result.outputs.slice(0, elsewhere.length))).toEqual(elsewhere.map(() => 'only_listed_hosts'));
    expect(result.outputs.slice(elsewhere.length, -1)).toEqual(
      ['page /one', 'policy denied', 'page /two', 'listed-1.0.0.tgz'].map((text) => expect.stringContaining(text)),
    );
    expect([...asked]).toEqual(['docs.example.com:443']);
    expect(docs.requests.map(({ method, url }) => `${method} ${url}`)).toEqual(['GET /away', 'GET /one', 'GET /two']);
    expect([result.status, delivered(repository)]).toEqual([0, ['notes.txt']]);
  });

  test('under "A second person approves" delivers nothing until somebody else with write access approves', async () => {
    const turns = fixTurns().with(-1, { text: '/strands approve' });
    const { repo, issue, command } = await workflowScene(turns, {
      files: under('A second person approves'),
      roles: { grace: 'write' },
    });
    const arrived = () => [repo.refs.has('refs/heads/agent-tasks/1'), repo.pulls.length];

    await command(issue, '/strands implement');
    expect(arrived()).toEqual([false, 0]);
    await command(issue, '/strands approve');
    expect(arrived()).toEqual([false, 0]);
    expect(replies(issue).at(-1)).toContain('Somebody other than who asked must approve');

    const { results } = await command(issue, '/strands approve', { user: 'grace' });
    expect([results.finalize, ...arrived()]).toEqual(['success', true, 1]);
    expect(repo.file('agent-tasks/1', 'sum.js')).not.toContain('slice');
  });

  test('never starts under a forbid that cannot match, and reports a doubtful one', async () => {
    const forbid = (action, condition) =>
      `forbid (principal, action == Box::Action::"${action}", resource) when { context.input.${condition} };\n`;
    const repository = checkout({
      [POLICY]:
        forbid('shell:spawn', 'program == "curl"') + forbid('github:write', 'function == "create_pull_requests"'),
    });
    const run = await cli(runArguments(repository, [shell('true')]));
    const check = await cli(['policy', 'check', POLICY], { cwd: repository.dir });
    expect([run.status, check.status]).toEqual([2, 2]);
    expect(check.stderr).toMatch(/:1: .*meant: .*"shell:exec".*\n.*:2: .*meant: .*"create_pull_request"/);
    expect(run.stdout + run.stderr).toContain(check.stderr.replace('strands-command: ', ''));

    symlinkSync('store', join(repository.dir, 'db'));
    repository.commit({
      [POLICY]: forbid('git:push', 'path like "**/package.json"') + forbid('git:push', 'path like "db/*"'),
      'store/1.sql': '',
    });
    expect((await runScript(repository, [])).notices).toEqual([
      expect.stringMatching(/policy.cedar:1: .* misses package.json. You probably meant: .*path == "package.json"/),
      expect.stringMatching(/policy.cedar:2: .* symbolic link .* Name store too/),
    ]);
  });
});
