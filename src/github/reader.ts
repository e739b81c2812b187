import type { Person } from '../formats/task.ts';

export interface Repository {
  /** `owner/name`. */
  name: string;
  defaultBranch: string;
}

export interface Item {
  kind: 'issue' | 'pull_request';
  number: number;
  title: string;
  body: string;
  author: Person;
  state: 'open' | 'closed';
  labels: string[];
}

/** Everything that the stages read from GitHub. A local run answers from a git repository and an issue file. */
export interface GitHubReader {
  repository(): Promise<Repository>;
  /** Null if there is no such branch. */
  branchHead(branch: string): Promise<string | null>;
  /** A text file at a commit, or null if it is not there. */
  file(commit: string, path: string): Promise<string | null>;
  item(number: number): Promise<Item>;
}
