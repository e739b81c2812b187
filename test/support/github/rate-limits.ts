import { HttpError } from './http.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Counts a request against its token's limits, and gives the headers that report them. */
export function spend(limits, caller, { write, creation }) {
  if (!caller) return {};
  const now = Date.now();
  const within = (period) => caller.spent.filter(({ at }) => at > now - period);
  const remaining = limits.requestsPerHour - within(HOUR).length;
  const headers = {
    'x-ratelimit-limit': String(limits.requestsPerHour),
    'x-ratelimit-remaining': String(Math.max(remaining - 1, 0)),
    'x-ratelimit-reset': String(Math.ceil(((within(HOUR)[0]?.at ?? now) + HOUR) / 1000)),
  };
  if (remaining <= 0) throw new HttpError(403, 'API rate limit exceeded for installation.', { headers });

  const points = write ? 5 : 1;
  const creations = (period) => within(period).filter((spent) => spent.creation).length;
  if (
    within(MINUTE).reduce((sum, spent) => sum + spent.points, points) > limits.pointsPerMinute ||
    (creation && (creations(MINUTE) >= limits.creationsPerMinute || creations(HOUR) >= limits.creationsPerHour))
  ) {
    throw new HttpError(403, 'You have exceeded a secondary rate limit.', {
      headers: { ...headers, 'retry-after': '60' },
    });
  }
  caller.spent.push({ at: now, points, creation });
  return headers;
}
