import { hasFacts, type Memory } from '../../core/domain/memory.js';
import { type CheckedScope, partitionOf, visibleScopes } from '../../core/domain/scope.js';
import { HindsightError } from '../../core/errors.js';
import type { CandidateQuery, Found, Reading } from '../../core/ports/search.js';
import { NO_SEARCH } from '../../core/ports/search.js';
import { whole } from '../../core/records/pages.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { rereadFacts } from '../../memory/case-facts.js';
import { outcomeRulesOf } from '../../memory/recall.js';
import { KIND } from '../../memory/search/block-outcomes.js';
import { censusOf } from '../../memory/search/census.js';
import type { PartitionIndex } from '../../memory/search/index/partition-index.js';
import { LinkHistory } from '../links/history.js';
import { linkedOf } from '../links/linked.js';
import { linkRulesOf } from '../links/links.js';
import { type Page, pagesIn } from '../links/pages.js';
import { Rings } from '../links/rings.js';
import { inputsOf } from './inputs.js';
import type { Example, Work } from './model/model.js';
import type { EndedCase } from './model/screening.js';
import { type Standing, standingOf } from './standing.js';

/** The most cases that a fit reads. Of those that ended well it reads `good`, or so many for each adverse one. */
const MOST = { cases: 30_000, good: 12_000, goodForEach: 8, ofASample: 8000, listed: 150_000 };
const RECORDS_PER_READ = 200;
/** A preview has up to so many cases of each ending. */
const PREVIEWED = 200;
/** A blind case is scored by a fit without its tenth of all cases. */
export const BLIND_PARTS = 10;

/** Whose cases a fit learns from: a `userId` adds that user's own to the shared ones. */
export interface Source extends CheckedScope {
  until?: number;
  /** The part of the cases that is left out. */
  blind?: number;
}

interface Snapshot extends Reading {
  pages: Page[];
  standing: Standing;
}

interface Ended {
  page: Page;
  row: number;
  adverse: boolean;
}

interface Sampled extends Ended {
  weight: number;
}

export interface Examples {
  examples: (Example & EndedCase)[];
  standing: Standing;
  /** When the latest of their outcomes became known. */
  through: number;
}

/**
 * The scope's cases that have ended, oldest first, each with its links as they stood when it happened.
 * Where there are many, `preview` gets a few of them before the rest are read.
 */
export async function examplesOf(
  runtime: Runtime,
  source: Source,
  pace: <T>(work: Work<T>) => Promise<T>,
  preview?: (cases: EndedCase[]) => Promise<void>,
): Promise<Examples> {
  const category = runtime.category(source.category);
  const now = source.until ?? runtime.now();
  const { pages, standing } = await snapshotOf(runtime, source, now);
  const history = new LinkHistory(
    pages,
    linkRulesOf(category, category.expireAfterDays && now - category.expireAfterDays * DAY_MS),
  );
  const rings = new Rings(history, true);
  await pace(rings.prepare());
  const ended = await pace(endedIn(history, source, Math.ceil(standing.cases / MOST.listed)));
  // The blocks that were passed over may have later outcomes, and their rows are part of the links' histories.
  const through =
    standing.cases > MOST.listed
      ? now
      : ended.reduce(
          (latest, { page, row }) => Math.max(latest, page.outcomes.since[row]!, page.block.at[row]!),
          -8.64e15,
        );
  const chosen = sampled(matured(ended, category.matures && now - category.matures.afterDays * DAY_MS));

  function* read(some: readonly Sampled[], memories: readonly (Memory | undefined)[]): Work<Examples['examples']> {
    const examples: Examples['examples'] = [];
    for (const [i, { page, row, adverse, weight }] of some.entries()) {
      const { facts: stored, undated, request } = memories[i] ?? {};
      if (!stored || !hasFacts(stored)) continue;
      const facts = rereadFacts(stored, category);
      const { at, tick, caseId } = page.block;
      const moment = { now: at[row]!, until: at[row]!, tick: tick[row]!, caseId: caseId[row]! };
      const linked = undated ? [] : linkedOf(history, rings, facts, moment);
      const inputs = inputsOf(facts, category, linked, moment.now, undated);
      examples.push({ inputs, adverse, weight, facts, at: moment.now, live: request !== undefined });
      yield;
    }
    return examples;
  }
  async function fetched(all: readonly Sampled[]): Promise<Examples['examples']> {
    const examples: Examples['examples'] = [];
    for (let from = 0; from < all.length; from += RECORDS_PER_READ) {
      const some = all.slice(from, from + RECORDS_PER_READ);
      const records = await whole(runtime.store).get(some.map(({ page, row }) => page.block.keyAt(row)));
      const memories = records.map((record) => (isLive(record) ? bodyOf<Memory>(record) : undefined));
      examples.push(...(await pace(read(some, memories))));
    }
    return examples;
  }
  if (preview && chosen.length > 4 * PREVIEWED) await preview(await fetched(fewOf(chosen)));
  return { examples: await fetched(chosen), standing, through };
}

/** Evenly through time, for each ending. */
function fewOf(chosen: readonly Sampled[]): Sampled[] {
  return [true, false].flatMap((ending) =>
    chosen
      .filter(({ adverse }) => adverse === ending)
      .filter((_, i, { length }) => i % Math.ceil(length / PREVIEWED) === 0),
  );
}

async function snapshotOf(runtime: Runtime, source: Source, now: number): Promise<Snapshot> {
  const category = runtime.category(source.category);
  const rules = outcomeRulesOf(category);
  const ranker = (indexes: readonly PartitionIndex[]): Found => {
    const census = indexes.map((index) => censusOf(index, rules, source.until ?? Number.MAX_VALUE, now));
    const pages = pagesIn(indexes, census).map((page) => ({ ...page, gone: page.gone.slice() }));
    const snapshot: Snapshot = { keys: [], overAll: true, pages, standing: standingOf(census, rules.adverse ?? []) };
    return { candidates: [], readings: { snapshot } };
  };
  const query: CandidateQuery = {
    ...NO_SEARCH,
    partitions: visibleScopes(source).map(partitionOf),
    until: source.until,
    now,
    whole: Boolean(category.links?.length),
    ended: { matured: rules.matures && now - rules.matures.afterMs, most: MOST.ofASample },
    ranker,
  };
  const snapshot = (await runtime.store.candidates(query)).readings?.snapshot;
  if (!snapshot) throw new HindsightError('store_unavailable', 'The store is down, so its outcomes cannot be read.');
  return snapshot as Snapshot;
}

/** A case counts once: by its adverse row, or else by its latest. Of a very large scope, every `step`th block is read. */
function* endedIn(history: LinkHistory, { until = Number.MAX_VALUE, blind }: Source, step: number): Work<Ended[]> {
  const moment = { now: until, until, tick: Number.POSITIVE_INFINITY, caseId: 0 };
  const cases = new Map<number, Ended>();
  const order = (a: Ended, b: Ended): number =>
    a.page.block.at[a.row]! - b.page.block.at[b.row]! || a.page.block.tick[a.row]! - b.page.block.tick[b.row]!;
  for (const page of history.pages.filter((_, i, { length }) => step <= 1 || (length - 1 - i) % step === 0)) {
    for (let row = 0; row < page.block.size; row++) {
      const [ending, id] = [history.endingOf(page, row, moment), page.block.caseId[row]!];
      if (ending === 0 || page.outcomes.kinds[row] === KIND.words || !history.isEarlier(page, row, moment)) continue;
      if (id !== 0 && id % BLIND_PARTS === blind) continue;
      const [each, other] = [{ page, row, adverse: ending === 2 }, cases.get(id)];
      if (!other || (Number(each.adverse) - Number(other.adverse) || order(each, other)) > 0)
        cases.set(id || -1 - cases.size, each);
    }
    yield;
  }
  return [...cases.values()].sort(order);
}

/** Where good endings are mostly presumed, a young case can only have ended badly, which would teach that new is risky. */
function matured(ended: Ended[], latest: number | undefined): Ended[] {
  const good = ended.filter(({ adverse }) => !adverse);
  const presumed = good.filter(({ page, row }) => page.outcomes.presumed[row] === 1);
  if (latest === undefined || presumed.length * 2 <= good.length) return ended;
  return ended.filter(({ page, row }) => page.block.at[row]! <= latest);
}

/** Evenly through time. Rare adverse cases are all kept, and each of the others stands for several. */
function sampled(ended: Ended[]): Sampled[] {
  const adverse = ended.filter((each) => each.adverse).length;
  const good = ended.length - adverse;
  const evenShare = Math.min(1, MOST.cases / ended.length);
  const adverseShare = Math.max(evenShare, Math.min(1, MOST.cases / (MOST.goodForEach + 1) / adverse));
  const goodShare = Math.min(
    1,
    Math.max(MOST.good, MOST.goodForEach * adverse * adverseShare) / good,
    (MOST.cases - adverse * adverseShare) / good,
  );
  const [shares, due] = [
    [goodShare, adverseShare],
    [0.5, 0.5],
  ];
  const kept = ended.filter((each) => {
    const kind = Number(each.adverse);
    due[kind]! += shares[kind]!;
    return due[kind]! >= 1 && due[kind]!-- > 0;
  });
  return kept.map(({ page, row, adverse }) => ({
    page,
    row,
    adverse,
    weight: adverseShare / shares[Number(adverse)]!,
  }));
}
