import { type Facts, hasFacts, type Memory } from '../../core/domain/memory.js';
import { type CheckedScope, memoriesTag, partitionOf, visibleScopes } from '../../core/domain/scope.js';
import type { CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { whole } from '../../core/records/pages.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { rereadFacts } from '../../memory/case-facts.js';
import type { LinkFigures, StoredFigures } from '../links/figures.js';
import { linkSettings } from '../links/links.js';
import { linkFacts } from '../links/values.js';
import { inputsOf } from './inputs.js';
import { LinkScan } from './link-scan.js';
import type { Example, Work } from './model/model.js';
import type { EndedCase } from './model/screening.js';
import { type TrainingCase, TrainingCases } from './training-cases.js';

const ROWS_PER_READ = 1000;
const RECORDS_PER_READ = 200;
/** A preview has up to so many cases of each ending. */
const PREVIEWED = 200;

/** Whose cases a fit learns from: a `userId` adds that user's own to the shared ones. */
export interface TrainingScope extends CheckedScope {
  until?: number;
  /** The part of the cases that is left out. */
  blind?: number;
}

export interface Examples {
  examples: (Example & EndedCase)[];
  /** When the latest of their outcomes became known. */
  through: number;
}

interface ReadCase extends TrainingCase {
  facts: Facts;
  at: number;
  undated: boolean;
  live: boolean;
  /** Absent until they are worked out, where no run stored them. */
  links?: LinkFigures[];
}

/** Runs work in slices, between which the event loop goes on. */
type Pace = <T>(work: Work<T>) => Promise<T>;

/**
 * The scope's cases that have ended, oldest first, each with its links as they stood when it happened.
 * Where there are many, `preview` gets a few of them before the rest are read.
 */
export async function readExamples(
  runtime: Runtime,
  source: TrainingScope,
  pace: Pace,
  preview?: (cases: EndedCase[]) => Promise<void>,
): Promise<Examples> {
  const category = runtime.category(source.category);
  const clock = { now: source.until ?? runtime.now(), knownBy: source.until };
  const scope = {
    category: memoriesTag(source.tenantId, source.category),
    partitions: visibleScopes(source).map(partitionOf),
    since: category.expireAfterDays && clock.now - category.expireAfterDays * DAY_MS,
    until: source.until,
  };
  async function scan(query: Partial<CaseQuery>, visit: (row: CaseRow) => void): Promise<void> {
    for (let after: CaseQuery['after']; ; ) {
      const rows = await runtime.store.cases({ ...scope, ...query, order: 'oldest', limit: ROWS_PER_READ, after });
      await pace(mapInSteps(rows, visit));
      const last = rows[ROWS_PER_READ - 1];
      if (!last) return;
      after = { at: last.at, revision: last.revision };
    }
  }
  const asExample = ({ facts, links, at, undated, adverse, weight, live }: ReadCase): Example & EndedCase => {
    return { inputs: inputsOf(facts, category, links, at, undated), adverse, weight, facts, at, live };
  };

  const training = new TrainingCases(category, clock, source.blind);
  await scan({}, (row) => training.add(row));
  const chosen = training.chosen();
  if (preview && chosen.length > 4 * PREVIEWED)
    await preview(await pace(mapInSteps(await readCases(runtime, source, aFew(chosen), pace), asExample)));
  const cases = await readCases(runtime, source, chosen, pace);

  const lacking = new Map(cases.filter(({ links }) => !links).map((each) => [each.key, each]));
  const until = cases.findLast(({ links }) => !links)?.at;
  if (until !== undefined) {
    const linkScan = new LinkScan(category, clock);
    await pace(mapInSteps([...lacking.values()], ({ facts, at }) => linkScan.expect(facts, at)));
    await scan({ until, withFacts: linkFacts(category) }, (row) => {
      const example = lacking.get(row.key);
      if (example) example.links ??= linkScan.figures(row, example.facts);
      linkScan.add(row);
    });
  }
  return { examples: await pace(mapInSteps(cases, asExample)), through: training.through };
}

async function readCases(
  runtime: Runtime,
  source: TrainingScope,
  chosen: TrainingCase[],
  pace: Pace,
): Promise<ReadCase[]> {
  const category = runtime.category(source.category);
  const settings = linkSettings(category);
  const cases: ReadCase[] = [];
  for (let from = 0; from < chosen.length; from += RECORDS_PER_READ) {
    const page = chosen.slice(from, from + RECORDS_PER_READ);
    const records = await whole(runtime.store).get(page.map(({ key }) => key));
    const read = (each: TrainingCase, i: number): void => {
      const record = records[i];
      if (!isLive(record)) return;
      const { facts, undated = false, request } = bodyOf<Memory>(record);
      if (!facts || !hasFacts(facts)) return;
      const stored = record.linkFigures as StoredFigures | undefined;
      const kept = stored?.settings === settings ? stored.links : undefined;
      const links = undated || !category.links?.length ? [] : kept;
      const live = request !== undefined;
      cases.push({ ...each, facts: rereadFacts(facts, category), at: record.at, undated, live, links });
    };
    await pace(mapInSteps(page, read));
  }
  return cases;
}

function* mapInSteps<T, R>(items: readonly T[], map: (item: T, i: number) => R): Work<R[]> {
  const mapped: R[] = [];
  for (const [i, item] of items.entries()) {
    mapped.push(map(item, i));
    yield;
  }
  return mapped;
}

/** Evenly through time, for each ending. */
function aFew(chosen: readonly TrainingCase[]): TrainingCase[] {
  return [true, false].flatMap((ending) =>
    chosen
      .filter(({ adverse }) => adverse === ending)
      .filter((_, i, { length }) => i % Math.ceil(length / PREVIEWED) === 0),
  );
}
