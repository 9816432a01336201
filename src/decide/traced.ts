import type { Shown } from './brief.js';
import type { Gathered } from './gather.js';

/** A run's evidence for its trace. Erasure cannot reach that, so it has no fact's value, label or text. */
export function tracedEvidence({ given: { risk, links, baseRate } }: Gathered, { recalled, lessons }: Shown): object {
  return {
    risk: risk && { probability: risk.probability, version: risk.version, cases: risk.cases },
    links: links?.map(({ fact, cases, total, known, adverse }) => ({ fact, cases, total, known, adverse })),
    baseRate: baseRate && { cases: baseRate.cases, adverse: baseRate.adverse },
    precedents: recalled.length,
    recalled,
    lessons,
  };
}
