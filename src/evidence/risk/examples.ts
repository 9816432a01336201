import { rowEnding } from '../../core/domain/ending.js';
import { type Facts, hasFacts, type Memory } from '../../core/domain/memory.js';
import { type CheckedScope, memoriesTag, partitionOf, visibleScopes } from '../../core/domain/scope.js';
import type { CaseQuery, CaseRow } from '../../core/ports/cases.js';
import { whole } from '../../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { rereadFacts } from '../../memory/case-facts.js';
import type { LinkFigures, StoredFigures } from '../links/figures.js';
import { linkSettings } from '../links/links.js';
import { linkFacts } from '../links/values.js';
import { inputsOf } from './inputs.js';
import { LinkScan } from './link-scan.js';
import type { Example, Work } from './model/model.js';
import type { EndedCase } from './model/screening.js';
import { Table } from './model/table.js';
import { sample, type TrainingCase, TrainingCases } from './training-cases.js';

const ROWS_PER_READ = 2000;
const RECORDS_PER_READ = 100;
/** How many cases are read to see how wide they are, and for a preview. */
const LOOKED_AT = { width: 20, preview: 400 };
/** Firestore's pages lack facts that are much longer than this, so only the chosen cases' are read, from their records. */
const WIDE_BYTES = 1400;
/** The examples take about so many bytes at most, so that a fit suits a 256 MiB instance. Of wide cases there are fewer. */
const ROOM = { bytes: 35e6, forCase: 900, forFact: 24, forLink: 170, forCharacter: 2 };
/** So many of the latest examples have their links as their runs saw them, which costs a read for each. */
const AS_SEEN = 300;
/** Where so many of those saw fewer adverse outcomes than are dated before them, outcomes are being backdated. */
const BACKDATED = 2;

/** Whose cases a fit learns from: a `userId` adds that user's own to the shared ones. */
export interface TrainingScope extends CheckedScope {
  until?: number;
  /** The part of the cases that is left out. */
  blind?: number;
}

export interface TrainingExample extends Example, EndedCase {
  key: string;
  revision: string;
  at: number;
  /** When its ending became known. */
  knownAt: number;
}

export interface Examples {
  examples: TrainingExample[];
  /** When the latest of their outcomes became known. */
  through: number;
}

type Preview = (cases: EndedCase[]) => Promise<void>;

/** Runs work in slices, between which the event loop goes on. */
type Pace = <T>(work: Work<T>) => Promise<T>;

/**
 * The scope's cases that have ended, oldest first, each with its links as they stood when it happened.
 * One pass over the case rows chooses them, and a second reads them.
 * Where there are many, `preview` gets a few of them before the rest are read.
 */
export async function readExamples(
  runtime: Runtime,
  source: TrainingScope,
  pace: Pace,
  preview?: Preview,
): Promise<Examples> {
  const read = (asSeen: number): Promise<Examples | undefined> => readWith(asSeen, runtime, source, pace, preview);
  return (await read(AS_SEEN)) ?? (await read(Number.POSITIVE_INFINITY))!;
}

/** Nothing where the latest `asSeen` examples show that the earlier ones' links tell what their runs could not know. */
async function readWith(
  asSeen: number,
  runtime: Runtime,
  source: TrainingScope,
  pace: Pace,
  preview?: Preview,
): Promise<Examples | undefined> {
  const category = runtime.category(source.category);
  const clock = { now: source.until ?? runtime.now(), knownBy: source.until };
  const scope = {
    category: memoriesTag(source.tenantId, source.category),
    partitions: visibleScopes(source).map(partitionOf),
    since: category.expireAfterDays && clock.now - category.expireAfterDays * DAY_MS,
    until: source.until,
  };
  const hasLinks = Boolean(category.links?.length);
  const linked = hasLinks ? linkFacts(category) : undefined;
  async function* pages(query: Partial<CaseQuery>): AsyncGenerator<CaseRow[]> {
    for (let after: CaseQuery['after']; ; ) {
      const rows = await runtime.store.cases({ ...scope, ...query, order: 'oldest', limit: ROWS_PER_READ, after });
      const last = rows[ROWS_PER_READ - 1];
      for (let from = 0; from < rows.length; from += RECORDS_PER_READ) yield rows.slice(from, from + RECORDS_PER_READ);
      if (!last) return;
      after = { at: last.at, revision: last.revision };
    }
  }
  const training = new TrainingCases(category, clock, source.blind);
  for await (const rows of pages({ withFacts: linked })) await pace(mapInSteps(rows, (row) => training.add(row)));

  const { chosen, isWide } = await choose(runtime, category, training, preview);
  const examples: TrainingExample[] = [];
  if (chosen.size === 0) return { examples, through: training.through };

  const linkScan = hasLinks ? new LinkScan(category, clock) : undefined;
  await pace(mapInSteps([...chosen.values()], ({ linked = [], at }) => linkScan?.expect(linked, at)));
  const settings = linkSettings(category);
  const [inputTable, factTable] = [new Table(), new Table()];
  const isAllAsSeen = chosen.size <= asSeen;
  let backdated = 0;
  function read(row: CaseRow, { adverse, weight }: TrainingCase, record: StoredRecord | undefined): void {
    const { key, revision, at, undated, subjects: people } = row;
    const given = isWide ? memoryIn(record).facts : row.facts;
    if (!given || !hasFacts(given)) return;
    const reread = rereadFacts(given, category);
    const scanned = linkScan?.figures(row, given);
    const stored = record?.linkFigures as StoredFigures | undefined;
    const links = undated ? [] : stored?.settings === settings ? stored.links : scanned;
    if (adverseIn(scanned) > adverseIn(links) && !undated) backdated++;
    const knownAt = rowEnding(category, row, clock)?.knownAt ?? at;
    const inputs = inputTable.add(inputsOf(reread, category, links, at, undated));
    const facts = factTable.addFacts(reread);
    examples.push({ key, revision, people, at, knownAt, live: row.kind === 'run', adverse, weight, inputs, facts });
  }
  for await (const rows of pages({ withFacts: isWide ? linked : true })) {
    const isAsSeen = hasLinks && chosen.size <= asSeen;
    const wanted = rows.filter(({ key, kind }) => chosen.has(key) && (isWide || (isAsSeen && kind === 'run')));
    const records = await readRecords(runtime, wanted);
    const visit = (row: CaseRow): void => {
      const example = chosen.get(row.key);
      if (example) read(row, example, records.get(row.key));
      chosen.delete(row.key);
      linkScan?.add(row);
    };
    await pace(mapInSteps(rows, visit));
    if (backdated >= BACKDATED && !isAllAsSeen) return undefined;
    if (chosen.size === 0) break;
  }
  return { examples, through: training.through };
}

/** As many as there is room for, which a look at a few of them tells. */
async function choose(
  runtime: Runtime,
  category: Category,
  training: TrainingCases,
  preview?: Preview,
): Promise<{ chosen: Map<string, TrainingCase>; isWide: boolean }> {
  const ended = training.ended();
  const all = sample(ended, Number.POSITIVE_INFINITY);
  const wantsPreview = preview && all.length > 2 * LOOKED_AT.preview;
  const few = aFew(all, wantsPreview ? LOOKED_AT.preview : LOOKED_AT.width);
  const records = await readRecords(runtime, few);
  const cases = few.flatMap(({ key, at, adverse }) => {
    const { facts, request } = memoryIn(records.get(key));
    if (!facts || !hasFacts(facts)) return [];
    return { key, facts: rereadFacts(facts, category), at, adverse, live: request !== undefined };
  });
  const table = new Table();
  if (wantsPreview) await preview(cases.map((each) => ({ ...each, facts: table.addFacts(each.facts) })));
  const mean = (of: (facts: Facts) => number): number =>
    cases.reduce((sum, { facts }) => sum + of(facts), 0) / (cases.length || 1);
  const bytes = mean(bytesFor) + ROOM.forLink * (category.links?.length ?? 0);
  const chosen = new Map(sample(ended, ROOM.bytes / bytes).map((each) => [each.key, each]));
  return { chosen, isWide: mean((facts) => JSON.stringify(facts).length) > WIDE_BYTES };
}

async function readRecords(runtime: Runtime, cases: { key: string }[]): Promise<Map<string, StoredRecord | undefined>> {
  const keys = cases.map(({ key }) => key);
  const records = keys.length === 0 ? [] : await whole(runtime.store).get(keys);
  return new Map(keys.map((key, i) => [key, records[i]]));
}

function adverseIn(links: readonly LinkFigures[] = []): number {
  return links.reduce((sum, { adverse }) => sum + adverse, 0);
}

function memoryIn(record: StoredRecord | undefined): Partial<Memory> {
  return isLive(record) ? bodyOf<Memory>(record) : {};
}

function bytesFor(facts: Facts): number {
  const texts = Object.values(facts).filter((value) => typeof value !== 'number');
  return ROOM.forCase + ROOM.forFact * Object.keys(facts).length + ROOM.forCharacter * JSON.stringify(texts).length;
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
function aFew(chosen: readonly TrainingCase[], count: number): TrainingCase[] {
  return [true, false].flatMap((ending) =>
    chosen
      .filter(({ adverse }) => adverse === ending)
      .filter((_, i, { length }) => i % Math.ceil((2 * length) / count) === 0),
  );
}
