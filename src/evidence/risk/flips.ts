import { costsOf, cutOffOf } from '../../core/domain/cut-off.js';
import type { Memory } from '../../core/domain/memory.js';
import { type CheckedScope, memoriesTag, partitionOf } from '../../core/domain/scope.js';
import { decisionMeaning } from '../../core/domain/vocabulary.js';
import type { CaseRow } from '../../core/ports/cases.js';
import { whole } from '../../core/records/pages.js';
import { bodyOf, isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { rereadFacts } from '../../memory/case-facts.js';
import type { StoredFigures } from '../links/figures.js';
import type { Fit } from './fit.js';
import { fitsOf } from './fits.js';
import { inputsOf } from './inputs.js';
import { type Inputs, logit, type Model, type Work } from './model/model.js';
import { score } from './model/score.js';

const RECENT = 300;

/**
 * The share of the scope's latest decisions that two versions put on different sides of the cut-off. Without `costs`, that
 * is where the outgoing one would refuse as many of them as were refused, or its overall rate if all or none were.
 */
export async function flipsBetween(
  runtime: Runtime,
  scope: CheckedScope,
  from?: Fit,
  to?: Fit,
): Promise<{ flipped: number; decisions: number }> {
  if (!from?.model || !to?.model) return { flipped: 0, decisions: 0 };
  const category = runtime.category(scope.category);
  const rows = await latestRows(runtime, scope);
  const records = (await whole(runtime.store).get(rows.map(({ key }) => key))).filter(isLive);
  const cases = records.flatMap((record) => {
    const { facts, undated, decision = '' } = bodyOf<Memory>(record);
    if (!facts) return [];
    const { links } = (record.linkFigures ?? {}) as Partial<StoredFigures>;
    const read = rereadFacts(facts, category);
    const inputs = inputsOf(read, category, links, record.at, undated);
    return { inputs, costs: costsOf(category, read), isRefused: decisionMeaning(category, decision) === 'adverse' };
  });
  const { pace } = fitsOf(runtime);
  const [before, after] = [await pace(scores(from.model, cases)), await pace(scores(to.model, cases))];
  const sorted = before.toSorted((a, b) => b - a);
  const refused = cases.filter(({ isRefused }) => isRefused).length;
  const isMixed = refused > 0 && refused < cases.length;
  const implied = isMixed ? (sorted[refused - 1]! + sorted[refused]!) / 2 : logit(from.overall);
  const cutOffs = cases.map(({ costs }) => (costs ? logit(cutOffOf(costs)) : implied));
  const flips = cutOffs.filter((cutOff, i) => before[i]! > cutOff !== after[i]! > cutOff).length;
  return { flipped: flips / Math.max(1, cases.length), decisions: cases.length };
}

/** Before the first run, imported cases stand in. */
async function latestRows({ store }: Runtime, scope: CheckedScope): Promise<CaseRow[]> {
  const filter = { category: memoriesTag(scope.tenantId, scope.category), partitions: [partitionOf(scope)] };
  const latest = (kind: CaseRow['kind']): Promise<CaseRow[]> =>
    store.cases({ ...filter, kinds: [kind], order: 'newest', limit: RECENT });
  const runs = await latest('run');
  return runs.length > 0 ? runs : latest('case');
}

function* scores(model: Model, cases: readonly { inputs: Inputs }[]): Work<number[]> {
  const all: number[] = [];
  for (const { inputs } of cases) {
    all.push(score(model, inputs).logOdds);
    yield;
  }
  return all;
}
