import { sum } from 'd3-array';
import { readPage } from '../../../analysis/reports/paging.js';
import type { Count, Store, TagRange } from '../../../core/ports/store.js';
import { pagesOf } from '../../../core/records/pages.js';
import { bodyOf, isLive } from '../../../core/records/record.js';
import { callsTag, countCalls, reportOn, tierAttemptsTag } from '../../../routing/log.js';
import type { LoggedCall, RoutingReport } from '../../../routing/types.js';
import { count, dollars, NONE, percent, share, time, words } from '../format.js';
import { dateInputs, dateRange, pager, requestedCursor } from '../navigation.js';
import type { Page } from '../parts.js';
import { badge, type Content, card, empty, figures, note, pair, table } from '../parts.js';
import type { Visit } from '../visit.js';

const PAGE = 25;
const MOST_READ = 500;
const CALL_COLUMNS = ['Tiers tried', 'Time', 'Category', 'Complexity', 'Chosen by', 'Cost', 'Saving'];

function breakdown(name: string, parts: RoutingReport['tiers']): Content {
  const used = Object.entries(parts).filter(([, { attempts }]) => attempts > 0);
  const all = { attempts: sum(used, ([, part]) => part.attempts), cost: sum(used, ([, part]) => part.cost) };
  const rows = [...used, ['All', all] as const].map(([part, { attempts, cost }]) => [
    words(part),
    count(attempts),
    share(attempts / all.attempts),
    dollars(cost || undefined),
  ]);
  return used.length > 0 ? table([name, 'Attempts', 'Share', 'Cost'], rows) : note('None in this period.');
}

function callRow(call: LoggedCall): Content[] {
  const path = call.attempts.map(({ tier, model, escalation, success }) =>
    badge(`${tier ?? model}${escalation ? `: ${words(escalation)}` : ''}`, success ? 'good' : 'warn'),
  );
  return [
    [path, !call.success && badge('no answer', 'bad')],
    time(call.at),
    call.category ?? NONE,
    call.complexity.toLowerCase(),
    words(call.reason),
    dollars(call.cost || undefined),
    dollars(call.cost || call.topTierCost ? call.topTierCost - call.cost : undefined),
  ];
}

/** The tiers that the latest calls name. Reading stops once those account for every attempt. */
async function tierTotals(
  store: Store,
  tenantId: string,
  range: Omit<TagRange, 'tag'>,
): Promise<RoutingReport['tiers']> {
  const counted = (...tier: [] | ['tier', string]): Promise<Count> =>
    store.count({ ...range, tag: tierAttemptsTag(tenantId, ...tier) });
  const all = await counted();
  const tiers = new Map<string, RoutingReport['tiers'][string]>();
  const others = { attempts: all.records, cost: all.sum };
  let read = 0;
  for await (const page of pagesOf(store, { ...range, tag: callsTag(tenantId), limit: PAGE, order: 'newest' })) {
    for (const { tier } of page.filter(isLive).flatMap((record) => bodyOf<LoggedCall>(record).attempts)) {
      if (tier === undefined || tiers.has(tier)) continue;
      const { records, sum: cost } = await counted('tier', tier);
      tiers.set(tier, { attempts: records, cost });
      others.attempts -= records;
      others.cost -= cost;
    }
    read += page.length;
    if (others.attempts <= 0 || read >= MOST_READ) break;
  }
  const named = [...tiers].sort(([a], [b]) => a.localeCompare(b));
  return Object.fromEntries(others.attempts > 0 ? [...named, ['(others)', others]] : named);
}

export async function routing(visit: Visit): Promise<Page> {
  const [{ store }, { tenantId }, range] = [visit.runtime, visit, dateRange(visit)];
  const query = { ...range, tag: callsTag(tenantId), limit: PAGE, order: 'newest' } as const;
  const listed = await readPage(store, query, requestedCursor(visit));
  const calls = listed.items.filter(isLive).map(bodyOf<LoggedCall>);
  const [since, until] = [range.since, range.until].map((at) => (at === undefined ? at : new Date(at)));
  const [tiers, report, { answered, failed, unmarked, escalated, steps, retries }] = await Promise.all([
    tierTotals(store, tenantId, range),
    reportOn(store, [], { tenantId, since, until }),
    countCalls(store, tenantId, range),
  ]);
  const page = {
    title: 'Routing',
    lead: 'Calls that the router placed, in every category.',
    filters: dateInputs(visit),
  };
  const hint = 'Widen the dates. Calls show here only where the router was set up to keep its log in this store.';
  if (report.calls === 0) return { ...page, body: empty('No routed calls', hint) };
  const older = unmarked > 0 && `, ${count(unmarked)} logged by an earlier release`;
  // Release 0.1.0 did not mark the calls that escalated.
  const escalations = escalated > 0 && `In ${count(escalated)} calls that escalated. `;
  const retried = retries > 0 && `Retries on the same tier: ${count(retries)}.`;
  const saved =
    report.topTierCost > 0 &&
    `${percent(report.saving / report.topTierCost)} of ${dollars(report.topTierCost)} on the top tier`;
  return {
    ...page,
    body: [
      figures([
        ['Calls', count(report.calls), [`${count(answered)} answered, ${count(failed)} failed`, older]],
        ['Cost', dollars(report.cost || undefined), 'With the answers that were not taken'],
        ['Saving', dollars(report.cost || report.topTierCost ? report.saving : undefined), saved],
        ['Steps to another tier', count(steps), [escalations, retried]],
      ]),
      pair(
        card('By tier', breakdown('Tier', tiers)),
        card('Answers that were not taken', breakdown('Reason', report.escalations)),
      ),
      card('Calls, newest first', table(CALL_COLUMNS, calls.map(callRow))),
      pager(visit, listed),
    ],
  };
}
