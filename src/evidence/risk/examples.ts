import { mean, range, sum } from 'd3-array';
import { type Clock, rowEnding } from '../../core/domain/ending.js';
import { type Facts, hasFacts, type Memory } from '../../core/domain/memory.js';
import type { CaseQuery, StoredCaseRow } from '../../core/ports/cases.js';
import { casePages, strictReader } from '../../core/records/pages.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { DAY_MS } from '../../core/time.js';
import { rereadFacts } from '../../memory/case-facts.js';
import { visibleCases } from '../earlier-cases.js';
import type { LinkFigures, StoredFigures } from '../links/figures.js';
import { linkSettings } from '../links/links.js';
import { linkFacts } from '../links/values.js';
import type { TrainingScope } from './fit.js';
import { fitsOf } from './fits.js';
import { modelInputs } from './inputs.js';
import { LinkScan } from './link-scan.js';
import type { Example } from './model/model.js';
import type { EndedCase } from './model/screening.js';
import { InputTable } from './model/table.js';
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

export interface TrainingExample extends Example, EndedCase {
  key: string;
  revision: string;
  at: number;
  /** When its ending became known. */
  knownAt: number;
}

type Preview = (cases: EndedCase[]) => Promise<void>;

interface Examples {
  examples: TrainingExample[];
  /** Holds their inputs. */
  table: InputTable;
}

/** Reads a scope's cases that have ended. One pass over the case rows chooses them, and a second reads them. */
export class ExampleReader {
  private readonly category: Category;
  private readonly clock: Clock;
  private readonly linkFacts?: string[];

  constructor(
    private readonly runtime: Runtime,
    private readonly source: TrainingScope,
  ) {
    this.category = runtime.category(source.category);
    this.clock = { now: source.until ?? runtime.now(), knownBy: source.until };
    this.linkFacts = this.category.links?.length ? linkFacts(this.category) : undefined;
  }

  /**
   * Oldest first, each with its links as they stood when it happened. `through` is when the latest outcome became known.
   * Where there are many, `preview` gets a few of them before the rest are read.
   */
  async read(preview?: Preview): Promise<Examples & { through: number }> {
    const { chosen, isWide, through } = await this.choose(preview);
    const read = (await this.readChosen(chosen, isWide, AS_SEEN)) ?? (await this.readChosen(chosen, isWide, Infinity));
    return { ...read!, through };
  }

  /** Chooses as many cases as fit in memory, judging their size from a few. */
  private async choose(preview?: Preview): Promise<{ chosen: TrainingCase[]; isWide: boolean; through: number }> {
    const training = new TrainingCases(this.category, this.clock, this.source.blind);
    for await (const rows of this.pages(this.linkFacts)) {
      for (const row of rows) training.add(row);
      await fitsOf(this.runtime).pause();
    }
    const ended = training.ended();
    const wantsPreview = preview && ended.length > 2 * LOOKED_AT.preview;
    const few = await this.readFew(ended, wantsPreview ? LOOKED_AT.preview : LOOKED_AT.width);
    const table = new InputTable();
    if (wantsPreview) await preview(few.map((each) => ({ ...each, facts: table.addFacts(each.facts) })));

    const bytes = (mean(few, ({ facts }) => bytesFor(facts)) ?? 0) + ROOM.forLink * (this.category.links?.length ?? 0);
    const isWide = (mean(few, ({ facts }) => JSON.stringify(facts).length) ?? 0) > WIDE_BYTES;
    return { chosen: sample(ended, ROOM.bytes / bytes), isWide, through: training.through };
  }

  /** Evenly through time, for each ending. */
  private async readFew(ended: readonly TrainingCase[], count: number): Promise<EndedCase<Facts>[]> {
    const all = sample(ended, Number.POSITIVE_INFINITY);
    const few = [true, false].flatMap((ending) =>
      all
        .filter(({ adverse }) => adverse === ending)
        .filter((_, i, { length }) => i % Math.ceil((2 * length) / count) === 0),
    );
    const records = await this.records(few);
    return few.flatMap(({ key, at, adverse }) => {
      const { facts = {}, request } = storedMemory(records.get(key));
      const live = request !== undefined;
      return hasFacts(facts) ? { key, facts: rereadFacts(facts, this.category), at, adverse, live } : [];
    });
  }

  /** Undefined where the latest `asSeen` examples show that recomputed link figures would leak backdated outcomes. */
  private async readChosen(chosen: TrainingCase[], isWide: boolean, asSeen: number): Promise<Examples | undefined> {
    const { category, clock } = this;
    const fits = fitsOf(this.runtime);
    const linkScan = this.linkFacts && new LinkScan(category, clock);
    const left = new Map<string, TrainingCase>();
    for (const each of chosen) {
      linkScan?.expect(each.linked ?? [], each.at);
      if (left.set(each.key, each).size % RECORDS_PER_READ === 0) await fits.pause();
    }
    const settings = linkSettings(category);
    const [table, factTable] = [new InputTable(), new InputTable()];
    const examples: TrainingExample[] = [];
    let backdated = 0;
    const add = (row: StoredCaseRow, { adverse, weight = 1 }: TrainingCase, record: StoredRecord | undefined): void => {
      const { key, revision, at, undated, subjects: people } = row;
      const given = isWide ? storedMemory(record).facts : row.facts;
      if (!given || !hasFacts(given)) return;
      const reread = rereadFacts(given, category);
      const scanned = linkScan?.figures(row, given);
      const stored = record?.linkFigures as StoredFigures | undefined;
      const links = undated ? [] : stored?.settings === settings ? stored.links : scanned;
      if (countAdverse(scanned) > countAdverse(links) && !undated) backdated++;
      const knownAt = rowEnding(category, row, clock)?.knownAt ?? at;
      const [inputs, facts] = [
        table.add(modelInputs(reread, category, links, at, undated)),
        factTable.addFacts(reread),
      ];
      examples.push({ key, revision, people, at, knownAt, live: row.kind === 'run', adverse, weight, inputs, facts });
    };
    for await (const rows of left.size > 0 ? this.pages(isWide ? this.linkFacts : true) : []) {
      const isAsSeen = linkScan && left.size <= asSeen;
      const wanted = rows.filter(({ key, kind }) => left.has(key) && (isWide || (isAsSeen && kind === 'run')));
      const records = await this.records(wanted);
      for (const row of rows) {
        if (left.has(row.key)) add(row, left.get(row.key)!, records.get(row.key));
        left.delete(row.key);
        linkScan?.add(row);
        await fits.pause();
      }
      if (backdated >= BACKDATED && chosen.length > asSeen) return undefined;
      if (left.size === 0) break;
    }
    return { examples, table };
  }

  private async *pages(withFacts: CaseQuery['withFacts']): AsyncGenerator<StoredCaseRow[]> {
    const { source, category, clock } = this;
    const since = category.expireAfterDays && clock.now - category.expireAfterDays * DAY_MS;
    const filter = { ...visibleCases(source), since, until: source.until, withFacts };
    for await (const rows of casePages(this.runtime.store, { ...filter, order: 'oldest', limit: ROWS_PER_READ }))
      for (let from = 0; from < rows.length; from += RECORDS_PER_READ) yield rows.slice(from, from + RECORDS_PER_READ);
  }

  private async records(cases: readonly { key: string }[]): Promise<Map<string, StoredRecord | undefined>> {
    const keys = cases.map(({ key }) => key);
    // In parts, between which a local store lets the event loop turn.
    const parts = range(0, keys.length, RECORDS_PER_READ).map((from) => keys.slice(from, from + RECORDS_PER_READ));
    const records = (await Promise.all(parts.map((part) => strictReader(this.runtime.store).get(part)))).flat();
    return new Map(cases.map(({ key }, i) => [key, records[i]]));
  }
}

function countAdverse(links: readonly LinkFigures[] = []): number {
  return sum(links, ({ adverse }) => adverse);
}

function storedMemory(record: StoredRecord | undefined): Partial<Memory> {
  return isLive(record) ? bodyOf<Memory>(record) : {};
}

function bytesFor(facts: Facts): number {
  const texts = Object.values(facts).filter((value) => typeof value !== 'number');
  return ROOM.forCase + ROOM.forFact * Object.keys(facts).length + ROOM.forCharacter * JSON.stringify(texts).length;
}
