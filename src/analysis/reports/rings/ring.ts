import { rowEnding } from '../../../core/domain/ending.js';
import { decisionMeaning } from '../../../core/domain/vocabulary.js';
import type { CaseRow } from '../../../core/ports/cases.js';
import { finalRows, oneRowPerCase } from '../../../core/records/case-row.js';
import { byTime } from '../../../core/records/pages.js';
import { amountIn } from '../../../evidence/links/values.js';
import { countByFact, type Found, type Member, memberKey, type RingSearch } from './search.js';

/** `open` went through or waits for a person, and has no ending yet. `refused` was turned down, however it ended. */
export type Standing = 'bad' | 'open' | 'good' | 'refused';

export interface RingCase {
  /** The row that stands for it. */
  row: CaseRow;
  /** The final one. */
  decision?: string;
  label?: string;
  adverse: boolean;
  standing: Standing;
  amount?: number;
  /** By `memberKey`. */
  members: string[];
}

export interface RingMember extends Member {
  key: string;
  /** Among the ring's cases. */
  cases: number;
  adverse: number;
}

export interface Ring {
  /** Newest first. */
  cases: RingCase[];
  members: RingMember[];
  /** How many different values it has of each link, without the busy ones. */
  sizes: Map<string, number>;
  adverse: number;
  /** Absent where no case has an amount. */
  amounts?: Record<Standing | 'total', number> & { casesWithout: number };
  /** False where a limit ended the search, so that every figure is a least. */
  isWhole: boolean;
}

/** Each case once, however many runs it had. */
export function casesOf(search: RingSearch, rows: readonly CaseRow[]): RingCase[] {
  const { category, now } = search;
  const finals = new Map([...finalRows(rows)].map((row) => [row.caseKey, row]));
  return oneRowPerCase(rows.toSorted(byTime).reverse()).map((row) => {
    const { decision, facts } = finals.get(row.caseKey) ?? row;
    const runs = rows.filter(({ caseKey }) => caseKey === row.caseKey);
    const ending = rowEnding(category, row, { now });
    const isRefused = decision !== undefined && decisionMeaning(category, decision) === 'adverse';
    const ended = ending?.adverse ? 'bad' : 'good';
    return {
      row,
      decision,
      label: ending?.label ?? row.outcomes.at(-1)?.label,
      adverse: ending?.adverse ?? false,
      standing: isRefused ? 'refused' : ending ? ended : 'open',
      amount: [facts, row.facts].map((each) => amountIn(each, category.amountFact)).find(Number.isFinite),
      members: [...new Set(runs.flatMap((run) => search.membersOf(run)).map(memberKey))],
    };
  });
}

export function ringOf(search: RingSearch, found: Found): Ring {
  const cases = casesOf(search, found.rows);
  const members = [...found.members].map(([key, member]) => {
    const own = cases.filter((each) => each.members.includes(key));
    return { ...member, key, cases: own.length, adverse: own.filter(({ adverse }) => adverse).length };
  });
  return {
    cases,
    members,
    sizes: countByFact(members.filter(({ stop }) => stop !== 'busy')),
    adverse: cases.filter(({ adverse }) => adverse).length,
    amounts: amountsOf(cases),
    isWhole: members.every(({ stop }) => stop === undefined || stop === 'busy'),
  };
}

function amountsOf(cases: readonly RingCase[]): Ring['amounts'] {
  const amounts = { total: 0, bad: 0, open: 0, good: 0, refused: 0, casesWithout: 0 };
  for (const { standing, amount } of cases) {
    amounts.total += amount ?? 0;
    amounts[standing] += amount ?? 0;
    amounts.casesWithout += Number(amount === undefined);
  }
  return amounts.casesWithout < cases.length ? amounts : undefined;
}
