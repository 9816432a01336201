import type { Memory } from '../../core/domain/memory.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import { LIMITS } from '../../core/input/limits.js';
import type { Store } from '../../core/ports/store.js';
import { bodyOf, isLive, type StoredRecord } from '../../core/records/record.js';
import type { Category } from '../../core/runtime.js';
import { labelOf } from '../../memory/outcome-event.js';
import { outcomeRulesOf } from '../../memory/recall.js';
import { KIND, UNLABELLED } from '../../memory/search/block-outcomes.js';
import { DECIDED, decisionLabel, outcomeLabel, policyLabel } from '../../memory/search/text/features.js';
import { oncePerCase } from './cases.js';
import type { Rows } from './rows.js';

/** Stands for the values past the most that a report tells apart. */
export const OTHERS = '(others)';

export type Example = Memory & Pick<StoredRecord, 'monitored' | 'events'>;

/** Each run's value of something: `names[places[i] - 1]`, or none where its place is 0. */
export interface Named {
  names: string[];
  places: Uint8Array;
}

/** By run: 1, 0, or NaN where it does not apply or is not known. A case's outcome is on one of its runs. */
export interface Measures {
  accepted: Float64Array;
  adverse: Float64Array;
  right: Float64Array;
}

export async function examplesAt(store: Pick<Store, 'get'>, keys: readonly string[]): Promise<Example[]> {
  return (await store.get(keys))
    .filter(isLive)
    .map((record) => ({ ...bodyOf<Memory>(record), monitored: record.monitored, events: record.events }));
}

/**
 * The index has only hashes, so one record is read for each value. `has` says which runs have some value, `nameOf`
 * gives a run's own, and `mark` numbers all the runs that share it.
 */
export async function named(
  store: Pick<Store, 'get'>,
  rows: Rows,
  has: (place: number) => boolean,
  nameOf: (example: Example, place: number) => string | undefined,
  mark: (name: string, places: Uint8Array, number: number) => void,
): Promise<Named> {
  const [names, places] = [[] as string[], new Uint8Array(rows.length)];
  let reads = 0;
  for (let place = rows.length - 1; place >= 0; place--) {
    if (places[place] !== 0 || !has(place)) continue;
    const [example] = reads++ < LIMITS.groups ? await examplesAt(store, [rows.keyAt(place)]) : [];
    const name = (example && nameOf(example, place)) ?? OTHERS;
    const isNew = !names.includes(name);
    const number = isNew ? names.push(name) : names.indexOf(name) + 1;
    places[place] = number;
    if (isNew && name !== OTHERS) mark(name, places, number);
  }
  return { names, places };
}

export function decisionsOf(store: Pick<Store, 'get'>, rows: Rows): Promise<Named> {
  const decided = rows.among([[DECIDED]]);
  return named(
    store,
    rows,
    (place) => decided[place] === 1,
    ({ decision }) => decision && normalizeWord(decision),
    (name, ...marking) => rows.mark(decisionLabel(name), ...marking),
  );
}

/** A run with no version has the name "". */
export function policiesOf(store: Pick<Store, 'get'>, rows: Rows): Promise<Named> {
  return named(
    store,
    rows,
    () => true,
    ({ policyVersion = '' }) => policyVersion,
    (name, ...marking) => rows.mark(policyLabel(name), ...marking),
  );
}

export function outcomesOf(store: Pick<Store, 'get'>, rows: Rows, category: Category): Promise<Named> {
  const labels = labelsByCase(rows, category);
  const nameOf = ({ events = [] }: Example, place: number): string | undefined => {
    const event = events.find(({ label }) => label === labels[place]);
    return event ? labelOf(event) : category.matures && normalizeWord(category.matures.as);
  };
  const mark = (name: string, places: Uint8Array, number: number): void => {
    const label = outcomeLabel(name);
    for (let place = 0; place < labels.length; place++) if (labels[place] === label) places[place] = number;
  };
  return named(store, rows, (place) => labels[place]! > UNLABELLED, nameOf, mark);
}

export function measuresOf(rows: Rows, category: Category): Measures {
  const { adverse: bad, endings } = outcomeRulesOf(category);
  const decided = rows.among([[DECIDED]]);
  const accepted = rows.read(({ outcomes }) => outcomes.kinds);
  const adverse = labelsByCase(rows, category);
  const right = rows.read(({ outcomes }) => outcomes.verdicts);
  oncePerCase(rows, right, (place) => Math.abs(right[place]!));
  for (let place = 0; place < rows.length; place++) {
    const isUnknown = decided[place] === 0 || accepted[place] === KIND.unknown;
    accepted[place] = isUnknown ? Number.NaN : Number(accepted[place] === KIND.accepted);
    adverse[place] = endings?.includes(adverse[place]!) ? Number(bad?.includes(adverse[place]!)) : Number.NaN;
    if (right[place] !== 0) right[place] = Number(right[place] === 1);
    else right[place] = category.judgeByOutcome && accepted[place] === 1 ? 1 - adverse[place]! : Number.NaN;
  }
  return { accepted, adverse, right };
}

/** Each run's label, or 0. A case keeps one: an adverse one, or else the latest that was told, or else its last run's. */
function labelsByCase(rows: Rows, category: Category): Float64Array {
  const { adverse = [] } = outcomeRulesOf(category);
  const labels = rows.read(({ outcomes }) =>
    outcomes.news.size === 0 ? outcomes.labels : outcomes.labels.map((_, row) => outcomes.labelAt(row)),
  );
  const presumed = rows.read(({ outcomes }) => outcomes.presumed);
  oncePerCase(rows, labels, (place) => {
    if (labels[place]! <= UNLABELLED || presumed[place] === 1) return 0;
    return adverse.includes(labels[place]!) ? 2 : 1;
  });
  return labels;
}
