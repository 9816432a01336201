import type { LeftOut } from '../../core/domain/assessment.js';
import type { Runtime } from '../../core/runtime.js';
import { fitFor } from './choice.js';
import type { Fit, TrainingScope, Trial } from './fit.js';
import { allLeftOut } from './left-out.js';
import { isAmount } from './model/bins.js';
import { importance } from './model/fit.js';
import type { Quality, Term } from './model/model.js';
import { IDENTIFIER } from './model/screening.js';
import { outcomeCounts, refuseDegraded } from './upkeep.js';
import { knownVersion } from './versions.js';

/** Neighbouring bins whose effects differ by less than this are shown as one. */
const ALIKE = 0.08;

const SELECTION_WARNING =
  'Only accepted cases have outcomes. The estimate has not seen how declined cases would have ended, so it is least sure where you decline most, and its figures describe accepted cases.';

/** What a model-risk review asks of the estimate. */
export interface ModelCard extends Quality {
  version: string;
  /** The outcomes that it was fitted to, how many of those were adverse, and when the latest became known. */
  cases: number;
  adverse: number;
  through: string;
  overall: number;
  baseline: number;
  /** The most important first. An effect is in log odds, and `weight` is its mean size. */
  shapes: {
    fact: string;
    weight: number;
    direction?: string;
    bins: { value: string; cases: number; effect: number }[];
  }[];
  pairs: string[][];
  usesTwins: boolean;
  leftOut: LeftOut[];
  /** The facts that were left out as identifiers. */
  identifiers: string[];
  /** How it did against the version that it challenged. */
  trial?: Trial;
  warning: string;
}

/**
 * The card of a stored version, or else of the fit that a run would use. Undefined while there are too few outcomes.
 */
export async function modelCard(
  runtime: Runtime,
  query: TrainingScope & { version?: string },
): Promise<ModelCard | undefined> {
  const { version, ...scope } = query;
  const fit = await (version === undefined ? fitInUse(runtime, scope) : knownVersion(runtime, scope, version));
  if (!fit?.model) return undefined;
  const { cases, adverse, baseline, terms, pairs, twins, quality } = fit.model;
  const leftOut = allLeftOut(fit);
  const shapes = terms.map((term) => ({
    fact: title(term),
    weight: importance(term),
    direction: fit.directions.find(([key]) => key === term.key)?.[1],
    bins: shownBins(term),
  }));
  return {
    version: fit.version,
    cases,
    adverse,
    through: new Date(fit.through).toISOString(),
    overall: fit.overall,
    baseline,
    ...quality,
    shapes: shapes.sort((a, b) => b.weight - a.weight),
    pairs: pairs.map((pair) => pair.terms.map((i) => title(terms[i]!))),
    usesTwins: twins !== undefined,
    leftOut,
    identifiers: leftOut.filter(({ why }) => why.startsWith(IDENTIFIER)).map(({ fact }) => fact),
    trial: fit.trial,
    warning: SELECTION_WARNING,
  };
}

async function fitInUse(runtime: Runtime, scope: TrainingScope): Promise<Fit | undefined> {
  const query = { ...scope, request: '', limit: 0 };
  const inquiry = {
    runtime,
    query,
    category: runtime.category(scope.category),
    report: refuseDegraded,
    readOnly: true,
  };
  return (await fitFor(inquiry, outcomeCounts(runtime, scope))).fit;
}

function title({ name, link, item, isAge }: Term): string {
  if (isAge) return `${name}, as an age in days`;
  return link === undefined ? (item === undefined ? name : `${name} has ${item}`) : `${link}: ${name}`;
}

function shownBins(term: Term): ModelCard['shapes'][number]['bins'] {
  const { edges = [], codes = [], values, effects, cases } = term;
  const names = ['(missing)', ...(values ? [...values, '(other)'] : ['no', 'yes'])];
  const bins: (ModelCard['shapes'][number]['bins'][number] & { first: number })[] = [];
  const short = (edge: number): number => (Math.abs(edge) < 100 ? Number(edge.toPrecision(3)) : Math.round(edge));
  for (const [bin, effect] of effects.entries()) {
    const [count, last] = [cases[bin]!, bins.at(-1)];
    if (count === 0) continue;
    if (isAmount(term, bin) && last && last.value !== names[0] && Math.abs(effect - last.first) < ALIKE) {
      last.effect = (last.effect * last.cases + effect * count) / (last.cases + count);
      last.cases += count;
      continue;
    }
    const other = term.edges && bin > 0 ? `code ${codes[bin - edges.length - 2]}` : names[bin]!;
    const value = isAmount(term, bin) ? (bin === 1 ? 'lowest' : `from ${short(edges[bin - 2]!)}`) : other;
    bins.push({ value, cases: count, effect, first: effect });
  }
  // The lowest stretch ends where the next begins, which is known only once like ones are joined.
  const end = term.edges && bins.find(({ value }) => value.startsWith('from '))?.value.replace('from', 'under');
  return bins.map(({ first: _, ...bin }) => (end && bin.value === 'lowest' ? { ...bin, value: end } : bin));
}
