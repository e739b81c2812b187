import { UserError } from '../errors.ts';

/** From `since` up to, and without, `until`. Both are times as `toISOString` writes them. */
export interface Period {
  since: string;
  until: string;
}

const DAY_MS = 86_400_000;

/** Days are in UTC, and the one that `until` names is included. */
export function parsePeriod(since: string, until: string | undefined): Period {
  const end = until === undefined ? Date.now() : startOf('--until', until) + DAY_MS;
  const days = /^(\d{1,4}) *d(ays?)?$/i.exec(since.trim())?.[1];
  const start = days ? end - Number(days) * DAY_MS : startOf('--since', since);
  if (start >= end) throw new UserError('The period is empty: --since must lie before --until, and before now.');
  return { since: new Date(start).toISOString(), until: new Date(end).toISOString() };
}

export function isInPeriod({ since, until }: Period, time: string): boolean {
  return Date.parse(time) >= Date.parse(since) && Date.parse(time) < Date.parse(until);
}

function startOf(flag: string, text: string): number {
  const day = new Date(`${text.trim()}T00:00:00Z`);
  // Date takes 30 February for a day in March.
  if (day.toJSON()?.slice(0, 10) === text.trim()) return day.getTime();
  const or = flag === '--since' ? ', or a number of days such as 30d' : '';
  throw new UserError(`${flag} must be a date such as 2026-03-31${or}, not "${text}".`);
}
