import { costsOf } from '../../core/domain/cut-off.js';
import type { Costs } from '../../core/domain/decision.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError, messageOf } from '../../core/errors.js';
import { decidingAgain } from '../../core/horizon.js';
import { checkFunction, optional } from '../../core/input/arguments.js';
import { cutTo } from '../../core/input/limits.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { Attempt } from '../../decide/attempt.js';
import { hasLadder } from '../../decide/rules/ladder.js';
import { withRecordedRules } from '../../decide/rules/unstored.js';
import type { Executor, Finalize } from '../../decide/types.js';
import { stages } from '../../decide/wrapper.js';
import { FIT_FAILED } from '../../evidence/risk/choice.js';
import { groupName } from '../monitoring/fairness.js';
import { countRows } from '../monitoring/sample.js';
import { decideEach } from './engine.js';
import { type Plan, planOf } from './options.js';
import { casesIn, type Listed, listCases, readCase, type StoredCase } from './past-cases.js';
import { type Paired, reportOf } from './report.js';
import { EVEN_COSTS } from './score.js';
import { usageOf } from './totals.js';
import type { ComparedCase, CompareExecutor, CompareOptions, Comparison, Usage, Verdict } from './types.js';
import { afterPerson, type Decided, recordedVerdict, verdictOf } from './verdicts.js';

const REQUEST_BYTES = 300;

interface Budget extends Pick<Plan, 'prices'> {
  spend(usage: Usage): void;
  mustStop(): Comparison['stopped'];
}

type Answered = Pick<ComparedCase, 'candidate' | 'rulesAsRecorded'>;

/** Decides a scope's stored cases again, each as things stood before it, and sets that against what was recorded. */
export async function compare<T>(
  runtime: Runtime,
  options: CompareOptions,
  executor: CompareExecutor<T>,
  finalize?: Finalize<T>,
): Promise<Comparison> {
  const plan = planOf(options);
  checkFunction('The executor', executor);
  optional('finalize', finalize, checkFunction);
  const category = runtime.category(plan.category);
  const resumed = new Map(plan.resume?.map((each) => [each.id, each]));
  const budget = budgetOf(plan);
  const named = new Map<Listed, Pick<ComparedCase, 'id' | 'caseId'>>();
  const unreadable: Comparison['failed'] = [];

  const pairOf = async (listed: Listed): Promise<Paired | undefined> => {
    const past = await readCase(runtime, plan, listed);
    if (!past) return undefined;
    const { memory, row, ending } = past;
    const { id, caseId, at } = memory;
    let known: { recorded: Verdict; costs?: Costs };
    try {
      known = {
        recorded: recordedVerdict(category, past, plan.prices),
        costs: ending && pricesOf(category, past.options.facts),
      };
    } catch (error) {
      // No fault of the candidate's, so any number in a row stop nothing.
      unreadable.push({ id, caseId, reason: messageOf(error) });
      return undefined;
    }
    named.set(listed, { id, caseId });
    const earlier = resumed.get(id);
    if (earlier) budget.spend(earlier.candidate.model);
    const { candidate, rulesAsRecorded } = earlier ?? (await decideAgain(runtime, past, budget, executor, finalize));
    const outcome = ending && { label: ending.label, bad: ending.adverse };
    const compared = { id, caseId, at, recorded: known.recorded, candidate, outcome, rulesAsRecorded };
    const groups = Object.entries(category.monitorFacts ?? {}).map((monitored) => [
      monitored[0],
      groupName({ groups: row.groups, facts: memory.facts }, monitored),
    ]);
    return {
      compared,
      request: cutTo(past.options.request, REQUEST_BYTES),
      costs: known.costs,
      groups: Object.fromEntries(groups),
      caveats: caveatsOf(category, past, compared),
    };
  };
  const tell = ({ compared }: Paired): unknown => resumed.has(compared.id) || plan.onCase?.(compared);
  const cases = await listCases(runtime, plan);
  const { results, failed, ...rest } = await decideEach(cases, { ...plan, ...budget }, pairOf, tell);
  const report = reportOf(results, Object.keys(category.monitorFacts ?? {}));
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

async function decideAgain<T>(
  runtime: Runtime,
  past: StoredCase,
  { prices, spend }: Budget,
  executor: CompareExecutor<T>,
  finalize?: Finalize<T>,
): Promise<Answered> {
  const { memory, options, horizon } = past;
  const { request, caseId, subjectId, history } = options;
  const category = runtime.category(options.category);
  const rules = new Set<string>();
  return decidingAgain(horizon, async (): Promise<Answered> => {
    const attempt = new Attempt(runtime, options);
    let asked = false;
    const checkEvidence = (): void => {
      // To score it would pass a fault of the store off as the candidate's.
      const broken = attempt.degraded.find(
        ({ part, reason }) => part === 'recall' || part === 'store' || reason.startsWith(FIT_FAILED),
      );
      if (broken) throw new HindsightError('store_unavailable', broken.reason);
    };
    const execute: Executor<T> = async (context, run): Promise<T> => {
      checkEvidence();
      const result = await executor(context, { ...run, request, caseId, subjectId, history });
      asked = true;
      return result;
    };
    try {
      const ran = await withRecordedRules(memory, rules, () => stages(attempt, hasLadder(category), execute, finalize));
      checkEvidence();
      // A flow's own run has had the same rules and checks, and on the model's whole answer.
      const inner = !finalize && attempt.innerRuns.has(Object(ran.result).runId) ? (ran.result as Decided) : ran;
      const verdict = verdictOf(category, 'The answer', inner, usageOf(attempt.calls, asked, prices));
      return {
        candidate: afterPerson(category, past, verdict),
        ...(rules.size > 0 && { rulesAsRecorded: [...rules] }),
      };
    } finally {
      spend(usageOf(attempt.calls, asked, prices));
    }
  });
}

function budgetOf({ maxCost, prices }: Plan): Budget {
  let spent = 0;
  return {
    prices,
    spend: ({ cost = Number.NaN }: Usage): void => {
      spent += cost;
    },
    mustStop: (): Comparison['stopped'] => {
      if (maxCost === undefined || spent < maxCost) return undefined;
      return Number.isNaN(spent) ? 'unpriced' : 'maxCost';
    },
  };
}

function pricesOf(category: Category, facts: unknown = {}): Costs {
  const costs = category.costs ? costsOf(category, facts) : EVEN_COSTS;
  if (costs) return costs;
  const message = "The category's costs threw, or gave no two prices above 0, for the facts that are stored.";
  throw new HindsightError('invalid_argument', message);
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

async function privateCaveat({ store }: Runtime, plan: Plan): Promise<string[]> {
  if (plan.userId !== undefined) return [];
  const shared = { ...casesIn(plan), since: plan.since, until: plan.until };
  const others = (await countRows(store, { ...shared, partitions: undefined })) - (await countRows(store, shared));
  return others > 0
    ? [`Left out as private to a user: ${others} of the records. Pass userId to compare a user's own.`]
    : [];
}
