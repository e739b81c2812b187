import { expect, test } from 'vitest';
import { withoutCode } from '../../src/discussion/thread-code.ts';
import { createReader } from '../../src/github/api-reader.ts';
import { createClient } from '../../src/github/client.ts';
import { imageAddressesIn } from '../../src/text/image-addresses.ts';
import { png } from '../support/images.ts';
import { keptLog } from '../support/machine.ts';
import { gitHubScene } from '../support/scene.ts';
import { webServer } from '../support/web.ts';

async function scene() {
  const { github, repo } = await gitHubScene();
  const client = createClient({
    token: github.token({ issues: 'read', 'pull-requests': 'read' }),
    apiUrl: github.apiUrl,
    log: keptLog(),
  });
  const reader = createReader({ client, repository: repo.name });
  return { github, repo, reader, read: (item, address) => reader.uploads(item.number)(address)() };
}

test("a private pull request's uploads are read from its body, comments, reviews and threads, with no token", async () => {
  const { github, repo, reader } = await scene();
  const addresses = [1, 2, 3, 4].map((width) => github.uploads.add(png(width)));
  repo.commit({ branch: 'topic', files: { 'a.txt': 'a\n' } });
  const pull = repo.openPull({ head: 'topic', body: `![](${addresses[0]})` });
  pull.comment(`<img width="9" alt="x" src="${addresses[1]}" />`);
  pull.review({
    body: `![](${addresses[2]})`,
    event: 'COMMENT',
    comments: [{ path: 'a.txt', line: 1, body: `![](${addresses[3]})` }],
  });

  const uploads = reader.uploads(pull.number);
  expect(await Promise.all(addresses.map((address) => uploads(address)()))).toEqual(
    [1, 2, 3, 4].map((width) => png(width)),
  );
  expect(github.requests.map(({ service, login }) => (service === 'rest' ? 'rest' : login))).toEqual([
    ...Array(4).fill('rest'),
    ...Array(4).fill(undefined),
  ]);

  github.time += 301_000;
  await expect(uploads(addresses[0])()).rejects.toThrow(/^It could not be fetched: GitHub answered 404\.$/);
  expect(await reader.uploads(pull.number)(addresses[0])()).toEqual(png(1));
});

test('no other server is asked, whatever a text or a redirect names', async () => {
  const { github, repo, reader, read } = await scene();
  const other = await webServer((_, response) => response.end(png(9)), { host: '127.0.0.1', secure: false });
  const address = github.uploads.add(png(1));
  const lookalike = `${other.url}/7/1001-${address.split('/').at(-1)}.png`;
  const issue = repo.openIssue({ body: `![](${lookalike})` });

  expect(reader.uploads(issue.number)(`${other.url}/badge.png`)).toBeNull();
  await expect(read(issue, lookalike)).rejects.toThrow('GitHub no longer shows it there.');
  issue.comment(`![](${address})`);
  expect(await read(issue, address)).toEqual(png(1));
  github.fail('GET upload', { status: 302, headers: { location: lookalike } });
  await expect(read(issue, address)).rejects.toThrow('GitHub answered 302.');
  expect(other.requests).toEqual([]);
});

test('a download is tried again after a 502, and stops past its limit', async () => {
  const { github, repo, read } = await scene();
  const [small, large] = [png(1), Buffer.alloc(17 * 1024 * 1024)].map((bytes) => github.uploads.add(bytes));
  const issue = repo.openIssue({ body: `![](${small}) ![](${large})` });
  github.fail('GET upload', { status: 502 });
  expect(await read(issue, small)).toEqual(png(1));
  await expect(read(issue, large)).rejects.toThrow('larger than 16777216 bytes');
});

test('a thread on a hidden file loses its images, which may show that file', () => {
  const comments = [{ body: 'See ![](one) and <img src="two">.\n\n> ![](three)' }];
  expect(withoutCode({ comments }, 'Hidden.').comments).toEqual([
    { body: 'See (left out) and (left out).\n\n(left out)' },
  ]);
});

test.each([
  ['![a](one "title")\r\n\r\n> ![](<t wo>)', ['one', 't wo']],
  ['<p>\n<IMG alt="src=x"\n  SRC=\'a&amp;b\'>\n</p> | <img src=c>', ['a&b', 'c']],
  ['![a][Shot] ![b]\n\n[shot]: one\n[b]: two\n[link]: three', ['one', 'two']],
  ['[![a](inner)](outer) [file](/tmp/a.PNG) [page](/tmp/a.html)', ['inner', '/tmp/a.PNG']],
  ['`![a](one)`\n\n```\n<img src="two">\n```\n<!-- <img src="three"> -->', []],
])('the images of %j are found', (markdown, addresses) => {
  expect(imageAddressesIn(markdown).map(({ address }) => address)).toEqual(addresses);
});
