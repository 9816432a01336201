import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError, messageOf } from '../../core/errors.js';
import type { Degradation } from '../../core/events.js';
import { decidingAgain } from '../../core/horizon.js';
import { cutTo } from '../../core/input/limits.js';
import { parseOptions } from '../../core/input/schema.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { startAttempt } from '../../decide/attempt.js';
import type { Executor, Finalize } from '../../decide/types.js';
import { checkExecutor, stages } from '../../decide/wrapper.js';
import { FIT_FAILED } from '../../evidence/risk/choice.js';
import { groupName } from '../monitoring/fairness.js';
import { countRows } from '../monitoring/sample.js';
import { decideEach } from './engine.js';
import {
  type ListedCase,
  listPastCases,
  readCase,
  type Selection,
  type StoredCase,
  scopeCaseFilter,
} from './past-cases.js';
import { buildComparison, type Paired } from './report.js';
import { EVEN_COSTS, pricesOf } from './score.js';
import {
  COMPARE_OPTIONS,
  type ComparedCase,
  type CompareExecutor,
  type CompareOptions,
  type Comparison,
} from './types.js';
import { afterPerson, type Decided, recordedVerdict, usageOf, verdictOf } from './verdicts.js';

const REQUEST_BYTES = 300;

type Answered = Pick<ComparedCase, 'candidate' | 'rulesAsRecorded'>;

/** Decides a scope's stored cases again, using only what was known before each, and compares that with the record. */
export async function compare<T>(
  runtime: Runtime,
  options: CompareOptions,
  executor: CompareExecutor<T>,
  finalize?: Finalize<T>,
): Promise<Comparison> {
  const plan = parseOptions('compare', COMPARE_OPTIONS, options);
  const { since = Number.NEGATIVE_INFINITY, until = since, maxCost, prices } = plan;
  if (since > until) throw new HindsightError('invalid_argument', 'since is later than until. Swap them.');
  checkExecutor(executor, finalize);
  const category = runtime.category(plan.category);
  const monitored = Object.entries(category.monitorFacts ?? {});
  const resumed = new Map(plan.resume?.map((each) => [each.id, each]));
  const named = new Map<ListedCase, Pick<ComparedCase, 'id' | 'caseId'>>();
  const unreadable: Comparison['failed'] = [];
  // NaN once a call has had no price.
  let spent = 0;

  const decideAgain = async (past: StoredCase): Promise<Answered> => {
    const attempt = startAttempt(runtime, past.options);
    const { request, caseId, subjectId, history } = past.options;
    const rules = new Set<string>();
    attempt.recorded = { memory: past.memory, rules };
    let asked = false;
    const execute: Executor<T> = async (context, run): Promise<T> => {
      checkEvidence(attempt.degraded);
      const result = await executor(context, { ...run, request, caseId, subjectId, history });
      asked = true;
      return result;
    };
    try {
      const ran = await stages(attempt, execute, finalize);
      checkEvidence(attempt.degraded);
      // A flow's own run has had the same rules and checks, and on the model's whole answer.
      const inner = !finalize && attempt.innerRuns.has(Object(ran.result).runId) ? (ran.result as Decided) : ran;
      const verdict = verdictOf(category, 'The answer', inner, usageOf(attempt.calls.all, asked, prices));
      return {
        candidate: afterPerson(category, past, verdict),
        ...(rules.size > 0 && { rulesAsRecorded: [...rules] }),
      };
    } finally {
      spent += usageOf(attempt.calls.all, asked, prices).cost ?? Number.NaN;
    }
  };

  const pairOf = async (listed: ListedCase): Promise<Paired | undefined> => {
    const past = await readCase(runtime, plan, listed);
    if (!past) return undefined;
    const { id, caseId, at, facts } = past.memory;
    const outcome = past.ending && { label: past.ending.label, bad: past.ending.adverse };
    let known: Pick<Paired, 'recorded' | 'costs'>;
    try {
      const recorded = recordedVerdict(category, past, prices);
      known = { recorded, costs: outcome && pricesOf({ settings: category }, past.options.facts ?? {}) };
    } catch (error) {
      // Not the candidate's fault, so it does not count towards the limit on consecutive failures.
      unreadable.push({ id, caseId, reason: messageOf(error) });
      return undefined;
    }
    named.set(listed, { id, caseId });
    const earlier = resumed.get(id);
    if (earlier) spent += earlier.candidate.model.cost ?? Number.NaN;
    const { candidate, rulesAsRecorded } = earlier ?? (await decidingAgain(past.horizon, () => decideAgain(past)));
    const compared = { id, caseId, at, ...known, candidate, outcome, rulesAsRecorded };
    const groups = monitored.map((fact) => [fact[0], groupName({ groups: past.row.groups, facts }, fact)]);
    return {
      ...compared,
      request: cutTo(past.options.request, REQUEST_BYTES),
      groups: Object.fromEntries(groups),
      caveats: caveatsOf(category, past, compared),
    };
  };

  const tell = ({ id, caseId, at, recorded, candidate, outcome, rulesAsRecorded }: Paired): unknown =>
    resumed.has(id) || plan.onCase?.({ id, caseId, at, recorded, candidate, outcome, rulesAsRecorded });
  const mustStop = (): Comparison['stopped'] => {
    if (maxCost === undefined || spent < maxCost) return undefined;
    return Number.isNaN(spent) ? 'unpriced' : 'maxCost';
  };
  const cases = await listPastCases(runtime, plan);
  const { results, failed, ...rest } = await decideEach(cases, { ...plan, mustStop }, pairOf, tell);
  const report = buildComparison(results, Object.keys(category.monitorFacts ?? {}));
  return {
    ...report,
    ...rest,
    costs: typeof category.costs === 'function' ? undefined : (category.costs ?? EVEN_COSTS),
    failed: [
      ...failed.map(({ case: listed, reason }) => ({ id: listed.caseKey, ...named.get(listed), reason })),
      ...unreadable,
    ],
    caveats: [...report.caveats, ...(await privateCaveat(runtime, plan))],
  };
}

/** To score a case with broken evidence would pass a fault of the store off as the candidate's. */
function checkEvidence(degraded: readonly Degradation[]): void {
  const broken = degraded.find(
    ({ part, reason }) => part === 'recall' || part === 'store' || reason.startsWith(FIT_FAILED),
  );
  if (broken) throw new HindsightError('store_unavailable', broken.reason);
}

function caveatsOf(category: Category, { memory, record }: StoredCase, compared: ComparedCase): string[] {
  const { recorded, candidate, outcome, rulesAsRecorded = [] } = compared;
  return [
    memory.undated && 'the import gave no date. Each was decided with all the others known, later ones included.',
    (memory.inputs || record?.turnsLeftOut) &&
      'the run had attachments or earlier turns. The candidate got only the turns that the record holds.',
    candidate.decidedBy === 'person' &&
      "the candidate repeats a decision that a person replaced. The person's was taken to stand.",
    isDecisionCategory(category) &&
      recorded.meaning === 'accept' &&
      !outcome &&
      'what was accepted has not ended yet. Where bad news comes first, the cost favours whoever declines more.',
    ...rulesAsRecorded.map(
      (id) => `the rule "${id}" reads a fact that is not stored. It was taken to find what it found then.`,
    ),
  ].filter((words) => typeof words === 'string');
}

async function privateCaveat({ store }: Runtime, plan: Selection): Promise<string[]> {
  if (plan.userId !== undefined) return [];
  const shared = { ...scopeCaseFilter(plan), since: plan.since, until: plan.until };
  const others = (await countRows(store, { ...shared, partitions: undefined })) - (await countRows(store, shared));
  return others > 0
    ? [`Left out as private to a user: ${others} of the records. Pass userId to compare a user's own.`]
    : [];
}
