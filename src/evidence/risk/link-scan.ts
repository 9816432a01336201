import { LRUCache } from 'lru-cache';
import type { Clock } from '../../core/domain/ending.js';
import type { Facts } from '../../core/domain/memory.js';
import type { CaseRow } from '../../core/ports/cases.js';
import { comparableValue } from '../../core/records/case-row.js';
import type { Category } from '../../core/runtime.js';
import {
  type EarlierCase,
  earlierCase,
  LATEST,
  LATEST_KNOWN,
  type LinkFigures,
  mergeRuns,
  summarise,
  WINDOWS,
} from '../links/figures.js';
import { isElsewhere, ringFacts, ringMember, ringsAround } from '../links/rings.js';
import { type LinkValue, linkValues } from '../links/values.js';

/** The scan remembers so many cases, to know a second run of one, and so many values that ended badly. */
const REMEMBERED = 100_000;

/** One value's cases so far, oldest first. Those that can no longer change a figure are only counted. */
interface History {
  cases: EarlierCase[];
  dropped: { total: number; known: number; adverse: number };
  dropAt: number;
  /** The examples with this value that the scan has yet to reach, and the time of the last. */
  examples: number;
  lastAt: number;
}

/**
 * Works out examples' link figures as they stood then, from one pass over a scope's rows, oldest first. It holds only
 * the values of the examples that are still to come.
 */
export class LinkScan {
  private readonly histories = new Map<string, History>();
  private readonly seenCases = new LRUCache<string, true>({ max: REMEMBERED });
  private readonly adverseByMember = new LRUCache<string, EarlierCase[]>({ max: REMEMBERED });

  constructor(
    private readonly category: Category,
    private readonly clock: Clock,
  ) {}

  /** Before the pass, for each example. */
  expect(facts: Facts, at: number): void {
    for (const name of linkValues(this.category, facts).map(nameOf)) {
      const dropped = { total: 0, known: 0, adverse: 0 };
      const history = this.histories.get(name) ?? { cases: [], dropped, dropAt: 2 * LATEST, examples: 0, lastAt: at };
      this.histories.set(name, { ...history, examples: history.examples + 1, lastAt: Math.max(at, history.lastAt) });
    }
  }

  /** For an example, just before its row is added. */
  figures({ at, caseKey }: CaseRow, facts: Facts): LinkFigures[] {
    const isRepeat = this.seenCases.has(caseKey);
    return linkValues(this.category, facts).flatMap((link) => {
      const history = this.histories.get(nameOf(link));
      if (!history) return [];
      if (--history.examples === 0) this.histories.delete(nameOf(link));
      const cases = isRepeat ? history.cases.filter((each) => each.caseKey !== caseKey) : history.cases;
      const figures = summarise(cases, { now: at, knownBy: at }, this.category.amountFact);
      for (const name of ['total', 'known', 'adverse'] as const) figures[name] += history.dropped[name];
      const counts = (other: EarlierCase): boolean =>
        other.knownAt <= at && other.caseKey !== caseKey && isElsewhere(other, link);
      const others = ringsAround(this.category, link.fact, cases).map(({ fact, members }) => ({
        fact,
        count: members.length,
        adverseElsewhere: members.filter((value) => this.adverseByMember.get(`${fact}\0${value}`)?.some(counts)).length,
      }));
      return { fact: link.fact, ...figures, others };
    });
  }

  add(row: CaseRow): void {
    const run = earlierCase(this.category, row, this.clock);
    const isRepeat = this.seenCases.has(row.caseKey);
    if (row.caseKey !== row.key) this.seenCases.set(row.caseKey, true);
    for (const name of new Set(linkValues(this.category, row.facts).map(nameOf))) {
      const history = this.histories.get(name);
      if (!history) continue;
      const { cases } = history;
      const place = isRepeat ? cases.findLastIndex(({ caseKey }) => caseKey === row.caseKey) : -1;
      const [before] = place < 0 ? [] : cases.splice(place, 1);
      cases.splice(cases.findLastIndex(({ at }) => at <= run.at) + 1, 0, before ? mergeRuns(before, run) : run);
      if (cases.length >= history.dropAt) dropOld(history, row.at);
    }
    for (const fact of run.adverse ? ringFacts(this.category) : []) {
      const member = ringMember(run, fact);
      if (member === undefined) continue;
      const known = this.adverseByMember.get(`${fact}\0${member}`);
      if (known) known.push(run);
      else this.adverseByMember.set(`${fact}\0${member}`, [run]);
    }
  }
}

function nameOf({ fact, value }: LinkValue): string {
  return `${fact}\0${comparableValue(value)}`;
}

/** Keeps the latest cases, those in a window, those whose outcome is still to come, and the latest outcomes. */
function dropOld(history: History, now: number): void {
  const { cases, dropped, lastAt } = history;
  const known = cases.filter(({ knownAt }) => knownAt <= now);
  const telling = new Set([
    ...cases.slice(-LATEST),
    ...known.slice(-LATEST_KNOWN),
    known.findLast((each) => each.adverse),
  ]);
  history.cases = cases.filter((each) => {
    const isKnown = each.knownAt <= now;
    if (telling.has(each) || each.at >= now - WINDOWS.month || (!isKnown && each.knownAt <= lastAt)) return true;
    dropped.total++;
    dropped.known += Number(isKnown);
    dropped.adverse += Number(isKnown && each.adverse);
    return false;
  });
  history.dropAt = 2 * history.cases.length;
}
