import { onTestFinished } from 'vitest';
import { startGitHub } from './github/server.ts';

/** A GitHub stand-in with one repository, closed when the test ends. */
export async function gitHubScene(repository = {}) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  return { github, repo: github.createRepository(repository) };
}
