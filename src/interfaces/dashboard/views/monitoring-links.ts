import type { Report } from '../../../analysis/reports/watch.js';
import { count, dayOf } from '../format.js';
import type { ListAddress } from '../list-query.js';
import { anchor, type Content, type Markup } from '../parts.js';
import type { Visit } from '../visit.js';

/** A category's report, as one visitor asked for it. */
export interface Reported {
  visit: Visit;
  category: string;
  report: Report;
}

/** Opens those of the report's runs that meet `only`. */
export function casesLink({ visit, category }: Reported, text: Content, only: ListAddress = {}): Markup {
  return anchor(visit.datedLink('/memories', { category, kind: 'run', ...only }), text);
}

export function countLink(reported: Reported, cases: number, only: ListAddress): Content {
  return cases > 0 ? casesLink(reported, count(cases), only) : '0';
}

/** One of the report's periods. The first and the last stop where the report does. */
export function periodFrom({ visit: { params }, report: { periods } }: Reported, start: string): ListAddress {
  const next = periods.find(({ from }) => from > start);
  return {
    from: start === periods[0]?.from ? params.from : dayOf(start),
    to: next ? dayOf(new Date(Date.parse(next.from) - 1).toISOString()) : params.to,
  };
}

/** The id of the part of the page that has a warning's evidence. */
export function evidenceId(part: string, fact: string): string {
  return `${part}-${Buffer.from(fact).toString('hex')}`;
}
