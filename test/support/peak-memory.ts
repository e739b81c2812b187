/**
 * JavaScript that gives the peak resident size, in KB, of the process that runs it. Not `maxRSS`: Linux carries that
 * over from the parent, which may have just built a large input.
 */
export const PEAK_KB =
  "parseInt(process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8').split('VmHWM:')[1])";
