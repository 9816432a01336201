import { median, percentile, printTable } from '../measure.js';
import type { Chaos } from './chaos.js';
import type { Deletions } from './deletions.js';
import type { Findings } from './ledger.js';
import type { Timing, Traffic } from './traffic.js';
import { TENANTS } from './traffic.js';

const EXAMPLES = 10;

/** Prints the tables, and tells whether every promise held. */
export function report(traffic: Traffic, chaos: Chaos, findings: Findings & Deletions, crashes: number): boolean {
  const { ledger, timings, errors } = traffic;
  const { lost, duplicated, falseAlarms, deleted, unnoticed } = findings;
  const leaked = [...findings.leaked, ...traffic.leaks];
  const acknowledged = ledger.filter((entry) => entry.acknowledged).length;
  printTable('What was done', [
    {
      runs: ledger.length,
      acknowledged,
      'through the outbox': timings.filter(({ stored }) => stored === 'outbox').length,
      outcomes: ledger.filter((entry) => entry.outcomeAcknowledged).length,
      erasures: traffic.erasures,
      'runs erased': ledger.filter(({ erasedOn }) => erasedOn.size > 0).length,
      'memories recalled': traffic.recalled,
      bursts: traffic.bursts,
      outages: chaos.outages,
      kills: chaos.kills,
    },
  ]);
  printTable('What went wrong', [
    {
      lost: lost.length,
      duplicated: duplicated.length,
      leaked: leaked.length,
      errors: errors.length,
      crashes,
      'false alarms': falseAlarms.length,
      'deletions unnoticed': `${unnoticed} of ${deleted}`,
      'erased, and recalled on the other machine': traffic.recalledElsewhere,
    },
  ]);
  printTable(
    'A run, in ms',
    [...new Set(timings.map(stateOf))].map((state) => {
      const times = timings.filter((timing) => stateOf(timing) === state).map(({ ms }) => ms);
      return {
        state,
        runs: times.length,
        median: median(times),
        p99: percentile(times, 0.99),
        slowest: percentile(times, 1),
      };
    }),
  );
  const problems = Object.entries({ lost, duplicated, leaked, error: errors, 'false alarm': falseAlarms });
  for (const [name, list] of problems)
    for (const line of list.slice(0, EXAMPLES)) console.log(`${name}: ${line.slice(0, 300)}`);
  // The very last record of a tenant's trail is the one that only a checkpoint can name.
  const isClosed = unnoticed <= TENANTS.length;
  return problems.every(([, list]) => list.length === 0) && isClosed && crashes === 0 && acknowledged === ledger.length;
}

function stateOf({ first, inOutage, inBurst, stored }: Timing): string {
  if (first) return 'first of a process';
  if (inBurst) return 'in a burst';
  if (inOutage) return 'in an outage';
  return stored === 'primary' ? 'healthy' : 'catching up';
}
