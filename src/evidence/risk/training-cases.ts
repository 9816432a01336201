import { type Clock, maturedUntil } from '../../core/domain/ending.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import type { Category } from '../../core/runtime.js';
import { earlierCase, outcomeWeight } from '../links/figures.js';
import { valueIds } from './link-scan.js';

/** The most cases that a fit reads. Of those that ended well it reads `good`, or so many for each adverse one. */
const MOST = { cases: 30_000, good: 12_000, goodForEach: 8 };
/** The most cases that those are drawn from. Past that, an even share of all is listed. */
const MOST_LISTED = 120_000;
/** A blind case is scored by a fit without its tenth of all cases. */
const BLIND_PARTS = 10;

export interface TrainingCase {
  key: string;
  at: number;
  /** Its `valueIds`. */
  linked?: number[];
  adverse: boolean;
  /** In a sample: how many cases it represents. */
  weight?: number;
}

interface RankedCase extends TrainingCase {
  hasEnded: boolean;
  /** The last of a case's rows with the highest rank represents it. It is 0 with no label. */
  rank: number;
}

/** A case key is a digest, so any of its digits are spread evenly. Cases with no `caseId` have parts of their own. */
export function blindPart(caseKey: string, hasId: boolean): number {
  return (Number.parseInt(caseKey.slice(0, 8), 16) % BLIND_PARTS) + (hasId ? 0 : BLIND_PARTS);
}

/** Chooses the cases that a fit learns from, out of a scope's rows, oldest first. */
export class TrainingCases {
  /** The time of the latest case or outcome that the fit may have seen. */
  through = -8.64e15;
  /** Oldest first. */
  private readonly listed = new Map<string, RankedCase>();
  /** A case is listed where its `lot` is under this. */
  private share = 1;

  constructor(
    private readonly category: Category,
    private readonly clock: Clock,
    private readonly blind?: number,
  ) {}

  add(row: StoredCaseRow): void {
    const { key, caseKey, at } = row;
    if (row.kind === 'note' || blindPart(caseKey, caseKey !== key) === this.blind) return;
    const run = earlierCase(this.category, row, this.clock);
    const { adverse, labelled, knownAt } = run;
    const hasEnded = Number.isFinite(knownAt);
    if (hasEnded) this.through = Math.max(this.through, at, knownAt);
    // A later run's label or refusal stops a case from maturing, and a bad outcome on any run wins.
    const rank = outcomeWeight(run);
    const other = this.listed.get(caseKey);
    if (lot(caseKey) >= this.share || rank < (other?.rank ?? 0)) return;
    const linked = this.category.links?.length ? valueIds(this.category, row.facts) : undefined;
    this.listed.delete(caseKey);
    if (hasEnded || (labelled && this.category.matures))
      this.listed.set(caseKey, { key, at, linked, adverse, hasEnded, rank });
    if (this.listed.size <= MOST_LISTED) return;
    this.share *= 0.8;
    for (const each of this.listed.keys()) if (lot(each) >= this.share) this.listed.delete(each);
  }

  /** All that have ended, oldest first. */
  ended(): TrainingCase[] {
    const ended = [...this.listed.values()].filter(({ hasEnded }) => hasEnded);
    this.listed.clear();
    const good = ended.filter(({ adverse }) => !adverse);
    const presumed = good.filter(({ rank }) => rank === 0);
    // Where good endings are mostly presumed, a young case can only have ended badly, which would teach that new is risky.
    const latest = 2 * presumed.length > good.length ? maturedUntil(this.category, this.clock.now) : Infinity;
    return ended.filter(({ at }) => at <= latest);
  }
}

/** A number from 0 to 1 that is fixed for each case, for sampling. */
function lot(caseKey: string): number {
  return Number.parseInt(caseKey.slice(8, 16), 16) / 2 ** 32;
}

/** Samples evenly through time. Rare adverse cases are all kept, and the others are weighted up. */
export function sample(ended: readonly TrainingCase[], room: number): TrainingCase[] {
  const most = Math.min(MOST.cases, room);
  const adverse = ended.filter((each) => each.adverse).length;
  const good = ended.length - adverse;
  const evenShare = Math.min(1, most / ended.length);
  const adverseShare = Math.max(evenShare, Math.min(1, most / (MOST.goodForEach + 1) / adverse));
  const goodShare = Math.min(
    1,
    Math.max(MOST.good, MOST.goodForEach * adverse * adverseShare) / good,
    (most - adverse * adverseShare) / good,
  );
  const strata = { good: { share: goodShare, due: 0.5 }, adverse: { share: adverseShare, due: 0.5 } };
  return ended.flatMap(({ key, at, linked, adverse }) => {
    const stratum = adverse ? strata.adverse : strata.good;
    stratum.due += stratum.share;
    if (stratum.due < 1) return [];
    stratum.due--;
    return { key, at, linked, adverse, weight: adverseShare / stratum.share };
  });
}
