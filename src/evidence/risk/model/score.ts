import { sum } from 'd3-array';
import { findBin } from './bins.js';
import type { Inputs, Model } from './model.js';
import { SIDE } from './steps.js';
import { withTwins } from './twins.js';

export interface ModelScore {
  logOdds: number;
  /** By the model's terms: each one's own effect, with half of each pair's that it is in. */
  effects: number[];
  /** The statistically significant part of each effect. */
  supported: number[];
  /** The case's bin in each term. */
  bins: number[];
  /** The effect of near twins. */
  twins: number;
}

export function score({ baseline, terms, pairs, twins }: Model, inputs: Inputs): ModelScore {
  const bins = terms.map((term) => (inputs.get(term.key)?.staysFresh ? 1 : findBin(term, inputs)));
  const effects = terms.map((term, i) => term.effects[bins[i]!]!);
  for (const [i, { key, effects: own }] of terms.entries()) {
    const fades = inputs.get(key)?.fades;
    if (!fades) continue;
    const raised = sum(terms, (term, j) => (fades.includes(term.key) ? effects[j]! - term.effects[1]! : 0));
    effects[i] = Math.max(effects[i]!, own[0]! - raised);
  }
  const supported = terms.map(({ against, inFavour }, i) =>
    (effects[i]! > 0 ? against : inFavour).includes(bins[i]!) ? effects[i]! : 0,
  );
  for (const { terms: both, groups, effects: cells, isSupported } of pairs) {
    if (both.some((i) => terms[i]!.cases[bins[i]!] === 0)) continue;
    const effect = cells[groups[0][bins[both[0]]!]! * SIDE + groups[1][bins[both[1]]!]!]!;
    for (const i of both) effects[i]! += effect / 2;
    if (isSupported) for (const i of both) supported[i]! += effect / 2;
  }
  const own = effects.reduce((total, effect) => total + effect, baseline);
  const logOdds = twins ? withTwins(twins, terms, bins, own) : own;
  return { logOdds, effects, supported, bins, twins: logOdds - own };
}
