/** Where a stage reports its progress. Lines may hold anybody's text: the entry point keeps it inert and redacted. */
export interface Log {
  info(line: string): void;
  warn(line: string): void;
}
