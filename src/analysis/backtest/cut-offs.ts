import { boundsAround, type TriageBounds } from '../../core/domain/cut-off.js';
import type { VocabularyOptions } from '../../core/domain/vocabulary.js';
import { pickSide } from '../../decide/rules/triage.js';
import { meanCost, type Scored } from './measures.js';

const CUT_OFFS = [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7];

interface CutOffResult {
  /** The mean cost of errors for a case. */
  cost: number;
  /** The share of the cases that are accepted. */
  accepted: number;
}

/** The ladder with memory, had triage been on with its default bounds around this cut-off. */
export interface CutOffRow extends CutOffResult, TriageBounds {
  cutOff: number;
  modelCalls: number;
  /** The model calls that the replay did not make, since triage decided. The estimate substitutes for their answers. */
  unasked: number;
  /** The result if the estimate had also replaced the model, wherever there was an estimate. */
  estimateAlone: CutOffResult;
}

/** `own` is the cut-off that follows from the costs. There are no rows where no case had an estimate. */
export function cutOffRows(category: VocabularyOptions, cases: readonly Scored[], own?: number): CutOffRow[] {
  if (!cases.some(({ alternatives }) => alternatives?.evidence.risk)) return [];
  const cutOffs = [...new Set([...CUT_OFFS, ...(own ? [own] : [])])].filter((each) => each < 1).sort((a, b) => a - b);
  return cutOffs.map((cutOff): CutOffRow => {
    const bounds = boundsAround(cutOff);
    const again = cases.map((each) => ({ ...each, ...decidedAt(category, each, cutOff, bounds) }));
    const resultOf = (way: 'ladder' | 'alone'): CutOffResult => ({
      cost: meanCost(again, (each) => each[way]) ?? 0,
      accepted: again.filter((each) => !each[way]).length / cases.length,
    });
    return {
      cutOff,
      ...bounds,
      ...resultOf('ladder'),
      modelCalls: again.filter(({ needsModel }) => needsModel).length,
      unasked: again.filter(({ model, needsModel }) => needsModel && model.calls === 0).length,
      estimateAlone: resultOf('alone'),
    };
  });
}

/** Whether a case is declined by the ladder, and by the estimate alone. */
function decidedAt(
  category: VocabularyOptions,
  { alternatives, declined, model }: Scored,
  cutOff: number,
  bounds: TriageBounds,
): { ladder: boolean; alone: boolean; needsModel: boolean } {
  const asked = model.calls > 0;
  if (!alternatives?.evidence.risk) return { ladder: declined, alone: declined, needsModel: asked };
  const { evidence, sampled, declinedIf } = alternatives;
  const alone = declinedIf[alternatives.evidence.risk.probability > cutOff ? 'adverse' : 'accept'];
  const needsModel = sampled || !pickSide(category, evidence, bounds).side;
  return { ladder: needsModel && asked ? declined : alone, alone, needsModel };
}
