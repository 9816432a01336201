import { LRUCache } from 'lru-cache';
import type { Clock } from '../../core/domain/ending.js';
import type { Facts } from '../../core/domain/memory.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import { comparableValue } from '../../core/records/case-row.js';
import { digest } from '../../core/records/digest.js';
import type { Category } from '../../core/runtime.js';
import {
  type EarlierCase,
  earlierCase,
  isElsewhere,
  LATEST,
  LATEST_KNOWN,
  type LinkFigures,
  mergeRuns,
  ringFacts,
  ringMember,
  ringsAround,
  summarise,
  WINDOWS,
} from '../links/figures.js';
import { getFact, type LinkValue, linkFacts, linkValues } from '../links/values.js';

/** The scan remembers so many cases, to know a second run of one, and so many of those that ended badly. */
const REMEMBERED = 50_000;
/**
 * The most cases in all histories together. Past that, values are dropped by hash, and their examples have no figures.
 */
const MOST_HELD = 150_000;
/** A `valueId` is below this. */
const IDS = 2 ** 52;

/** One value's cases so far, oldest first. Those that can no longer change a figure are only counted. */
interface History {
  cases: EarlierCase[];
  dropped?: { total: number; known: number; adverse: number };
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
  private readonly histories = new Map<number, History>();
  private held = 0;
  private share = 1;
  private readonly seenCases = new LRUCache<string, true>({ max: REMEMBERED });
  private readonly adverseByMember = new LRUCache<string, EarlierCase[]>({
    maxSize: REMEMBERED,
    sizeCalculation: ({ length }: EarlierCase[]): number => length,
  });

  constructor(
    private readonly category: Category,
    private readonly clock: Clock,
  ) {}

  /** Before the pass, for each example. */
  expect(ids: readonly number[], at: number): void {
    for (const id of ids) {
      const history = this.histories.get(id) ?? { cases: [], dropAt: 2 * LATEST, examples: 0, lastAt: at };
      history.examples++;
      history.lastAt = Math.max(at, history.lastAt);
      this.histories.set(id, history);
    }
  }

  /** For an example, just before its row is added. */
  figures({ at, caseKey }: StoredCaseRow, facts: Facts): LinkFigures[] {
    const isRepeat = this.seenCases.has(caseKey);
    return linkValues(this.category, facts).flatMap((link) => {
      const history = this.histories.get(valueId(link));
      if (!history) return [];
      if (--history.examples === 0) this.giveUp(valueId(link));
      const cases = isRepeat ? history.cases.filter((each) => each.caseKey !== caseKey) : history.cases;
      const figures = summarise(cases, { now: at, knownBy: at }, this.category.amountFact);
      for (const name of ['total', 'known', 'adverse'] as const) figures[name] += history.dropped?.[name] ?? 0;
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

  add(row: StoredCaseRow): void {
    // Histories outlast the row, and need few of its facts.
    const facts = Object.fromEntries(linkFacts(this.category).map((name) => [name, getFact(row.facts, name) ?? null]));
    const run = earlierCase(this.category, { ...row, facts }, this.clock);
    const isRepeat = this.seenCases.has(row.caseKey);
    if (row.caseKey !== row.key) this.seenCases.set(row.caseKey, true);
    for (const id of new Set(valueIds(this.category, row.facts))) {
      const history = this.histories.get(id);
      if (!history) continue;
      const { cases } = history;
      this.held -= cases.length;
      const place = isRepeat ? cases.findLastIndex(({ caseKey }) => caseKey === row.caseKey) : -1;
      const [before] = place < 0 ? [] : cases.splice(place, 1);
      cases.splice(cases.findLastIndex(({ at }) => at <= run.at) + 1, 0, before ? mergeRuns(before, run) : run);
      if (cases.length >= history.dropAt) dropOld(history, row.at);
      this.held += history.cases.length;
      // One very busy value must not cost all the others their figures.
      if (history.cases.length > MOST_HELD / 3) this.giveUp(id);
    }
    while (this.held > MOST_HELD) {
      this.share *= 0.9;
      for (const id of this.histories.keys()) if (id >= this.share * IDS) this.giveUp(id);
    }
    for (const fact of run.adverse ? ringFacts(this.category) : []) {
      const member = ringMember(run, fact);
      if (member === undefined) continue;
      const known = this.adverseByMember.get(`${fact}\0${member}`) ?? [];
      // Of very many, the first and the latest will do.
      const kept = known.length > 2 * LATEST ? known.toSpliced(LATEST, 1) : known;
      this.adverseByMember.set(`${fact}\0${member}`, [...kept, run]);
    }
  }

  private giveUp(id: number): void {
    this.held -= this.histories.get(id)?.cases.length ?? 0;
    this.histories.delete(id);
  }
}

/** Compact numeric ids for a case's linked values. */
export function valueIds(category: Category, facts: Facts | undefined): number[] {
  return linkValues(category, facts).map(valueId);
}

function valueId({ fact, value }: LinkValue): number {
  return Number.parseInt(digest(fact, comparableValue(value)).slice(0, 13), 16);
}

/** Keeps the latest cases, those in a window, those whose outcome is still to come, and the latest outcomes. */
function dropOld(history: History, now: number): void {
  history.dropped ??= { total: 0, known: 0, adverse: 0 };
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
