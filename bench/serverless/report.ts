import { median, percentile, printTable } from '../measure.js';
import type { Run, Traffic } from './traffic.js';

const MIB = 2 ** 20;
const MOST_MIB = 200;
const EXAMPLES = 5;

export interface Findings {
  lost: string[];
  /** Documents that name an erased customer. */
  kept: string[];
  /** What `verify` said. */
  trail: string[];
  crashes: number;
}

/** Prints the tables, and tells whether every promise held. */
export function report(traffic: Traffic, { lost, kept, trail, crashes }: Findings): boolean {
  const { runs, replies } = traffic;
  const idsOf = (isWrong: (run: Run) => boolean): string[] => runs.filter(isWrong).map(({ id }) => id);
  printTable('What was done', [
    {
      runs: runs.length,
      'with their estimate and links': runs.filter((run) => run.reply?.hasEstimate && hasLinks(run)).length,
      outcomes: runs.filter(({ hasOutcome }) => hasOutcome).length,
      erasures: traffic.erased.size,
      'calls of maintain': replies.filter(({ kind }) => kind === 'maintain').length,
      'of those, fitted': replies.filter(({ done }) => done?.includes('estimate')).length,
      kills: traffic.kills,
      'freezes past the deadline': traffic.longFreezes,
    },
  ]);

  const problems = Object.entries({
    'no estimate': idsOf(({ reply }) => !reply?.hasEstimate),
    'links missing or short': idsOf((run) => !hasLinks(run)),
    'false outages': replies.flatMap(({ kind, outages }) => outages.map((reason) => `${kind}: ${reason}`)),
    'not stored in Firestore': idsOf(({ reply }) => reply?.stored !== 'primary'),
    'lost records': lost,
    'erased, and came back': [...traffic.recalled, ...kept],
    'faults in the trail': trail,
    errors: replies.flatMap(({ kind, error }) => (error ? `${kind}: ${error}` : [])),
    [`answers over ${MOST_MIB} MiB`]: replies.flatMap(({ kind, resident }) =>
      resident > MOST_MIB * MIB ? `${kind}: ${Math.round(resident / MIB)} MiB` : [],
    ),
  });
  printTable('What went wrong', [
    { ...Object.fromEntries(problems.map(([name, list]) => [name, list.length])), crashes },
  ]);

  const jobOf = ({ kind, first }: (typeof replies)[number]): string => (kind === 'run' && first ? 'cold run' : kind);
  printTable(
    'Each kind of job',
    [...new Set(replies.map(jobOf))].map((job) => {
      const own = replies.filter((reply) => jobOf(reply) === job);
      const times = own.map(({ ms }) => ms);
      const peak = Math.max(...own.map(({ resident }) => resident));
      return {
        job,
        count: own.length,
        'median ms': median(times),
        'slowest ms': percentile(times, 1),
        'peak resident MiB': peak / MIB,
      };
    }),
  );

  const degraded = replies.flatMap((reply) => reply.degraded);
  for (const [name, list] of [...problems, [`degraded (${degraded.length} in all)`, degraded] as const])
    for (const line of [...new Set(list)].slice(0, EXAMPLES)) console.log(`${name}: ${line.slice(0, 300)}`);
  return crashes === 0 && problems.every(([, list]) => list.length === 0);
}

/** A terminal's count moves with erasures and other runs. A customer's is known, but for a killed call's own record. */
function hasLinks({ reply, earlier }: Run): boolean {
  return reply?.links?.terminal !== undefined && (reply.links.customer ?? -1) >= earlier;
}
