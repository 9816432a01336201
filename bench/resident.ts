import { readFileSync } from 'node:fs';

/** The most bytes that this process has had resident. On Linux, `maxRSS` would start from the parent's figure. */
export function peakResident(): number {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync('/proc/self/status', 'utf8'))![1]) * 1024;
}
