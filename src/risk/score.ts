import { binOf, numberOf } from './bins.js';
import type { Inputs, Model, Term } from './model.js';
import { SIDE } from './steps.js';
import { withTwins } from './twins.js';

/** A number is unlike the history once it is this share of their range beyond all others. */
const BEYOND = 0.25;

export interface Scored {
  logOdds: number;
  /** By the model's terms: each one's own effect, with half of each pair's that it is in. */
  effects: number[];
  /** The effect of near twins. */
  twins: number;
  /** The terms for which the case has no value that can be read. */
  missing: Term[];
  /** The terms in which the case is like no example. */
  unusual: Term[];
}

export function score({ baseline, terms, pairs, twins }: Model, inputs: Inputs): Scored {
  const bins = terms.map((term) => binOf(term, inputs));
  const effects = terms.map((term, i) => term.effects[bins[i]!]!);
  for (const { terms: both, groups, effects: cells } of pairs) {
    if (both.some((i) => terms[i]!.cases[bins[i]!] === 0)) continue;
    const effect = cells[groups[0][bins[both[0]]!]! * SIDE + groups[1][bins[both[1]]!]!]!;
    for (const i of both) effects[i]! += effect / 2;
  }
  const own = effects.reduce((sum, effect) => sum + effect, baseline);
  const logOdds = twins ? withTwins(twins, terms, bins, own) : own;
  const unusual = terms.filter(({ key, link, cases, range }, i) => {
    if (link !== undefined) return false;
    const [least, most] = range ?? [Number.NaN, Number.NaN];
    const number = numberOf(inputs.get(key)?.value);
    const isUnreadable = bins[i] === 0 && inputs.has(key);
    return isUnreadable || cases[bins[i]!] === 0 || Math.max(least - number, number - most) > BEYOND * (most - least);
  });
  return { logOdds, effects, twins: logOdds - own, missing: terms.filter((_, i) => bins[i] === 0), unusual };
}
