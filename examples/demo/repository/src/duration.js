const SECONDS = { h: 3600, m: 60, s: 1 };

/** The seconds in a duration such as "90s" or "1h30m". */
export function parseDuration(text) {
  if (!/^(\d+[hms])+$/.test(text)) throw new Error(`Not a duration: ${text}`);
  const [, amount, unit] = text.match(/(\d+)([hms])/);
  return amount * SECONDS[unit];
}
