/**
 * Counts the REST and GraphQL requests that one whole run makes: the shipped workflow's four jobs, as built, against
 * the GitHub stand-in, with a stand-in model. Git and the artifact service are not counted, since GitHub's limit of
 * 1,000 requests an hour does not count them.
 *
 * 1. An issue with 250 comments by 125 people. The refiner gets them in its prompt, reads them all again with
 *    get_issue_comments, and posts a comment.
 * 2. 500 pull requests by 100 people, merged between two tags. The release-notes agent lists them, reads the
 *    description and the diff of ten, lists the releases, and posts its three comments.
 */
import assert from 'node:assert/strict';
import { commentEvent } from '../test/support/actions/events.ts';
import { Run } from '../test/support/actions/run.ts';
import { Workflow } from '../test/support/actions/workflow.ts';
import { startGitHub } from '../test/support/github/server.ts';
import { call, startBedrock } from '../test/support/models/bedrock.ts';
import { row } from './measure.ts';

const post = (text) => call('add_issue_comment', { issue_number: 1, comment_text: text });

/** `prepare` fills the repository, whose issue 1 gets the command. The first tool result must match `read`. */
async function count(name, { prepare, command, turns, read }) {
  const github = await startGitHub();
  const model = await startBedrock([...turns, { text: 'Done.' }]);
  try {
    const repo = github.createRepository({ files: { 'README.md': 'Hello\n' } });
    const issue = repo.openIssue();
    prepare(repo, issue);
    const env = { 'action-agent-runner': { ...model.env, AWS_BEARER_TOKEN_BEDROCK: 'key-for-benchmarks' } };
    const requests = () => github.requests.filter(({ service }) => service === 'rest' || service === 'graphql').length;
    const starts = [];
    const beforeJob = (job) => starts.push({ job, before: requests() });
    const workflow = await new Workflow(new Run(repo, commentEvent(issue.comment(command))), { env, beforeJob }).play();

    assert.equal(workflow.results.finalize, 'success', workflow.log);
    assert.match(model.requests[1].results[0].text, read);
    assert.deepEqual(
      model.requests.flatMap(({ results }) => results).filter(({ status }) => status === 'error'),
      [],
    );
    const byJob = starts.map(
      ({ job, before }, index) => `${job} ${(starts[index + 1]?.before ?? requests()) - before}`,
    );
    row(name, requests(), { atMost: 30, unit: '', detail: byJob.join(', ') });
  } finally {
    model.close();
    await github.close();
  }
}

await count('GitHub requests of a run on an issue with 250 comments', {
  prepare(_, issue) {
    for (let n = 0; n < 250; n++) issue.comment(`Comment ${n}`, `user${n % 125}`);
  },
  command: '/strands refine',
  turns: [call('get_issue_comments', { issue_number: 1 }), post('A question')],
  read: /^Comments on #1: 251\./,
});

await count('GitHub requests of release notes over 500 pull requests', {
  prepare(repo) {
    repo.release({ tag: 'v1' });
    repo.commit({ branch: 'topic' });
    // One import makes all the squashed commits: the stand-in's own merge takes ten git processes for each.
    const squash = (n) => `commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata <<.\nChange ${n}\n.\n`;
    const commits = Array.from({ length: 500 }, (_, n) => squash(n) + (n === 0 ? `from ${repo.head()}\n` : ''));
    repo.bare.bytes(['fast-import', '--quiet'], commits.join(''));
    for (const [n, mergeCommit] of repo.git('rev-list', '--reverse', 'v1..main').split('\n').entries()) {
      const pull = repo.openPull({ head: 'topic', title: `Change ${n}`, user: `user${n % 100}` });
      pull.close();
      Object.assign(pull, { mergeCommit, mergedAt: pull.closedAt });
    }
    repo.tag('v2');
  },
  command: '/strands release-notes v1 v2',
  turns: [
    call('list_merged_pull_requests', { from: 'v1', to: 'v2' }),
    ...Array.from({ length: 10 }, (_, n) => ({
      tools: ['get_pull_request', 'get_pr_files'].map((name) => ({ name, input: { pr_number: n + 2 } })),
    })),
    call('get_releases'),
    ...['Tests', 'Notes', 'Review'].map(post),
  ],
  read: /pull requests 500,/,
});
