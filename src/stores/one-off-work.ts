/** Half of the time that Cloud Functions gives a request by default. */
const LONGEST_WAIT_MS = 30_000;

const jobs = new Set<{ until: number }>();

/**
 * Marks one-off work on a healthy store, such as a migration. The calls that wait for it get longer than their
 * deadline, since a run that gave up would be decided without its history.
 */
export async function catchingUp<T>(work: Promise<T>): Promise<T> {
  const job = { until: Date.now() + LONGEST_WAIT_MS };
  jobs.add(job);
  return work.finally(() => jobs.delete(job));
}

export function isCatchingUp(): boolean {
  return [...jobs].some(({ until }) => Date.now() < until);
}
