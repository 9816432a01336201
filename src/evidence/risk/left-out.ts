import type { LeftOut } from '../../core/domain/assessment.js';
import { factKey } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';
import { factsWhere } from '../../memory/fact-filter.js';
import { factFeatures, LEAST_CASES } from '../../memory/search/index.js';
import type { Fit, Screened } from './fit.js';
import type { Example, Inputs, Model, Work } from './model/model.js';
import { type EndedCase, IDENTIFIER, PROTECTED, screening } from './model/screening.js';

const STALE = 'is a date, and the imported cases have no time to count its age to. Import them again with their dates';

export function* screened(cases: readonly EndedCase[], category: Category): Work<Screened> {
  const found = (yield* screening(cases, category)).filter(({ fact, leftOut }) => leftOut || !category.allows(fact));
  // The same email address makes two cases alike, though it predicts nothing. A near number does not.
  const unlike = found.filter(
    ({ fact, type, leftOut }) => leftOut?.kind !== 'identifier' || type === 'number' || !category.allows(fact),
  );
  const keys = new Set(unlike.map(({ fact }) => factKey(fact)));
  const counts = new Map<number, number>();
  for (const { facts } of keys.size > 0 ? cases : []) {
    for (const feature of factFeatures(factsWhere(facts, (name) => keys.has(factKey(name)))))
      counts.set(feature, (counts.get(feature) ?? 0) + 1);
    yield;
  }
  return {
    leftOut: found.flatMap(({ fact, leftOut }) =>
      leftOut && (category.allows(fact) || category.protects(fact)) ? { fact, why: leftOut.why } : [],
    ),
    ignored: [...counts].flatMap(([feature, count]) => (count >= LEAST_CASES ? feature : [])).sort((a, b) => a - b),
  };
}

export function without(inputs: Inputs, leftOut: readonly LeftOut[]): Inputs {
  if (leftOut.length === 0) return inputs;
  const kept = new Map(inputs);
  for (const { fact } of leftOut) kept.delete(factKey(fact));
  return kept;
}

export function* withoutInAll(examples: readonly Example[], leftOut: readonly LeftOut[]): Work<Example[]> {
  const kept: Example[] = [];
  for (const { inputs, adverse, weight } of examples) {
    kept.push({ inputs: without(inputs, leftOut), adverse, weight });
    yield;
  }
  return kept;
}

export function clashing({ fact, direction, at }: Model['clashes'][number]): LeftOut {
  const cure = 'If some of its values are codes, list them in risk.special. Otherwise check risk.directions';
  return {
    fact,
    why: `goes against its direction "${direction}" around ${at}, so that part of it is left out. ${cure}`,
  };
}

/** All that an estimate names. A case's own protected attributes were never stored, so its fit cannot know of them. */
export function leftOutOf({ leftOut, stale, model }: Fit, protectedFacts: readonly string[] = []): LeftOut[] {
  const all = [
    ...leftOut,
    ...(model?.identifiers ?? []).map((fact) => ({ fact, why: `${IDENTIFIER}, or seldom has the same value twice` })),
    ...stale.map((fact) => ({ fact, why: STALE })),
    ...(model?.clashes ?? []).map(clashing),
    ...protectedFacts.map((fact) => ({ fact, why: PROTECTED })),
  ];
  return [...new Map(all.map((each) => [factKey(each.fact), { ...each }])).values()];
}
