import { bisectRight, sum } from 'd3-array';
import type { FactValue } from '../../../core/domain/memory.js';
import { Amounts } from './amounts.js';
import { CROWD, CrowdCounter } from './anonymity.js';
import type { Binning, Example, Inputs, Whose, Work } from './model.js';

/** A text value gets its own bin from this many examples, if they belong to at least `CROWD` people. */
const LEAST_OF_A_VALUE = 8;
const MOST_VALUES = 60;
const MOST_ITEMS = 20;
const LONGEST_VALUE = 100;
const MOST_TERMS = 256;
/** The share of a number's values that may be entry errors, such as an income of 1. */
const STRAY = 0.002;
/** The most equal-frequency bins: for one number, and for all together. */
const BINS = { each: 48, all: 3000 };
const ID_NAME = /(?:^|[\s_-])(?:id(?:$|[\s_-])|(?:no|nr|num|number|ref|reference|key|index)$)/i;
const BLANK = /^\s*(?:|n\/?a|nan|null|-|\?)\s*$/i;

/** How files and forms write a value that is not there. */
export function isBlank(value: FactValue): boolean {
  return value === null || (typeof value === 'string' && BLANK.test(value));
}

export function asText(value: FactValue): string {
  return String(value).trim().toLowerCase().slice(0, LONGEST_VALUE);
}

/** NaN for what is no number. A file may hold "12" where a program passes 12. */
export function asNumber(value: FactValue | undefined): number {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  return typeof value === 'string' && /^\s*-?\d+(?:\.\d+)?\s*$/.test(value) ? Number(value) : Number.NaN;
}

export function binCount({ edges, values, codes = [] }: Binning): number {
  return (edges ?? values ?? [0]).length + 2 + codes.length;
}

/** Whether a bin is a range of a number: neither a missing value, a special code nor a text. */
export function isAmount({ edges }: Binning, bin: number): boolean {
  return edges !== undefined && bin > 0 && bin <= edges.length + 1;
}

export function findBin({ key, edges, codes, values, item }: Binning, inputs: Inputs): number {
  const value = inputs.get(key)?.value ?? null;
  if (value === null) return 0;
  if (values) return values.indexOf(asText(value)) + 1 || values.length + 1;
  if (!edges) return [value].flat().some((each) => asText(each) === item) ? 2 : 1;
  const number = asNumber(value);
  if (Number.isNaN(number)) return 0;
  if (codes?.includes(number)) return edges.length + 2 + codes.indexOf(number);
  return bisectRight(edges, number) + 1;
}

/** How each input is binned, and the names of those that are identifiers. */
export function* chooseBins(
  examples: readonly Example[],
  directions: ReadonlyMap<string, unknown>,
  special: ReadonlyMap<string, number[]>,
): Work<{ binnings: Binning[]; identifiers: string[] }> {
  const seen = new Map<string, Binning & { count: number }>();
  const crowds = new CrowdCounter<string>();
  for (const [i, example] of examples.entries()) {
    for (const [key, { name, link, ageAt }] of example.inputs) {
      if (!seen.has(key)) seen.set(key, { key, name, link, isAge: ageAt && true, codes: special.get(key), count: 0 });
      seen.get(key)!.count++;
      crowds.add(key, example);
    }
    if (i % 512 === 0) yield;
  }
  const common = [...seen.values()]
    .filter(({ key, count }) => count >= LEAST_OF_A_VALUE && crowds.has(key))
    .sort((a, b) => b.count - a.count || (a.key < b.key ? -1 : 1))
    .slice(0, MOST_TERMS);
  const bins = Math.min(BINS.each, Math.ceil(BINS.all / common.length), Math.ceil(examples.length / 16));
  const found = { binnings: [] as Binning[], identifiers: [] as string[] };
  for (const { count: _, ...input } of common) {
    const having = examples.filter(({ inputs }) => inputs.has(input.key));
    const values = having.map(({ inputs }) => inputs.get(input.key)!.value);
    yield;
    const cuts = cutInput(input, values, having, bins, directions.has(input.key));
    if (cuts) found.binnings.push(...cuts.map((cut) => ({ ...input, ...cut })));
    else found.identifiers.push(input.name);
    yield;
  }
  found.binnings.splice(MOST_TERMS);
  return found;
}

/** Bins one input. Undefined for an identifier. */
function cutInput(
  { name, link, codes }: Binning,
  values: FactValue[],
  having: readonly Example[],
  bins: number,
  isDirected: boolean,
): Partial<Binning>[] | undefined {
  if (values.filter(Array.isArray).length * 2 > values.length)
    return commonest(having, (i) => [...new Set([values[i]!].flat().map(asText))])
      .slice(0, MOST_ITEMS)
      .map(([item]) => ({ item, codes: undefined }));
  const numbers = new Float64Array(values.map(asNumber));
  const isPlain = (each: number): boolean => !Number.isNaN(each) && !codes?.includes(each);
  const sorted = numbers.filter(isPlain).sort();
  const isWord = (i: number): boolean => typeof values[i] === 'string' && Number.isNaN(numbers[i]);
  const hasWords = commonest(having, (i) => (isWord(i) ? [asText(values[i]!)] : [])).length > 0;
  // Such as 1 to 9 beside "10 or more".
  const isScale = hasWords && new Set(sorted).size <= MOST_VALUES / 2;
  if (isDirected || codes ? sorted.length === 0 : isScale || sorted.length < values.length / 2) {
    const texts = commonest(having, (i) => [asText(values[i]!)]).slice(0, MOST_VALUES);
    const covered = sum(texts, ([, count]) => count);
    return covered * 2 < values.length ? undefined : [{ values: texts.map(([text]) => text), codes: undefined }];
  }
  const distinct = sorted.filter((each, i) => each !== sorted[i - 1]);
  const isNumbering = sorted.every(Number.isInteger) && distinct.length > Math.min(MOST_VALUES, sorted.length * 0.9);
  if (link === undefined && isNumbering && ID_NAME.test(name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' '))) return undefined;
  const adverse = numbers.filter((each, i) => having[i]!.adverse && isPlain(each)).sort();
  const edges = distinct.length <= bins ? [...distinct] : chooseEdges(sorted, adverse, bins);
  const order = Uint32Array.from(numbers.keys())
    .filter((i) => isPlain(numbers[i]!))
    .sort((a, b) => numbers[a]! - numbers[b]!);
  const amounts = new Amounts(sorted, (place) => having[order[place]!]!);
  const positive = amounts.placeOf(Number.MIN_VALUE);
  const smallest = amounts.least(positive + Math.floor((sorted.length - positive) * STRAY));
  const least = amounts.least() ?? 0;
  // The few who lie below may reach as far down as the next few reach up, so that a zero among them is no surprise.
  const lowest = Math.max(Math.min(0, least), 2 * least - (amounts.least(3 * CROWD) ?? least));
  const ends = [lowest, amounts.most() ?? 0];
  return [{ edges: amounts.edges(edges), range: [Math.min(...ends), Math.max(...ends)], smallest, hasWords }];
}

function commonest(cases: readonly Whose[], textsOf: (i: number) => string[]): [string, number][] {
  const [counts, crowds] = [new Map<string, number>(), new CrowdCounter<string>()];
  for (const [i, whose] of cases.entries()) {
    for (const text of textsOf(i)) {
      counts.set(text, (counts.get(text) ?? 0) + 1);
      crowds.add(text, whose);
    }
  }
  return [...counts]
    .filter(([text, count]) => count >= LEAST_OF_A_VALUE && crowds.has(text))
    .sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
}

/** Bins of equal size, cut again where rare adverse cases lie, and halved towards each end to keep the extremes apart. */
function chooseEdges(sorted: Float64Array, adverse: Float64Array, bins: number): number[] {
  const edges = new Set<number>();
  for (const values of adverse.length * 8 < sorted.length && adverse.length > bins ? [sorted, adverse] : [sorted]) {
    for (let i = 1; i < bins; i++) edges.add(values[Math.floor((i * values.length) / bins)]!);
  }
  for (let few = CROWD; few * bins < sorted.length; few *= 2) edges.add(sorted[few]!).add(sorted[sorted.length - few]!);
  // Many cases with one value, such as 0, get a bin to themselves.
  for (const edge of [...edges, sorted[0]!]) {
    const last = sorted.lastIndexOf(edge);
    if (last + 1 < sorted.length && (last - sorted.indexOf(edge)) * bins > sorted.length) edges.add(sorted[last + 1]!);
  }
  return [...edges].sort((a, b) => a - b);
}
