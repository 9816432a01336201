import { sameLabel } from '../../core/domain/category.js';
import type { Costs } from '../../core/domain/decision.js';
import type { DecidedBy } from '../../core/domain/memory.js';
import { checkScope, memoryKey } from '../../core/domain/scope.js';
import { decisionMeaning, howToDeclareDecision, normalizeWord } from '../../core/domain/vocabulary.js';
import { decidingAgain } from '../../core/horizon.js';
import { checkId, checkObject, checkShare, invalid, optional } from '../../core/input/arguments.js';
import { rowForSchema } from '../../core/input/fact-cells.js';
import { isLive } from '../../core/records/record.js';
import { isSampled, type TriageInput } from '../../decide/rules/triage.js';
import type { Finalized, HindsightFlowResult } from '../../decide/types.js';
import { fitsOf } from '../../evidence/risk/fits.js';
import { createHindsight, type Hindsight, runtimeBehind } from '../../instance/instance.js';
import { memoryOf } from '../../memory/records.js';
import { memoryStore } from '../../testing/memory-store.js';
import { decideEach, type Round } from '../comparison/engine.js';
import { afterRules } from './after-rules.js';
import { type BacktestAnswer, type Plan, pricesOf } from './options.js';
import type { Step } from './timeline.js';

const CATEGORY = 'backtest';
/** Beyond any scale that `decide` may use for its `risk`. */
const FAR = Number.MAX_VALUE / 8;

/** One arm's answer to one case. */
export interface Call {
  decision: string;
  undecided: boolean;
  /** An undecided case is counted by `undecidedAs`. */
  declined: boolean;
  risk: number;
  /** The model's, where its decision stands. */
  confidence?: number;
  decidedBy: Exclude<DecidedBy, 'person'>;
  /** Whether `decide` was called. */
  asked: boolean;
  ruleFailed: boolean;
  costs: Costs;
  /** With memory, in a case that no rule decided before triage. */
  alternatives?: Alternatives;
}

/** What is needed to decide a case again at another cut-off, with no model. */
interface Alternatives {
  evidence: TriageInput;
  sampled: boolean;
  /** Whether the case would count as declined, had the estimate taken each side and the after-rules seen that. */
  declinedIf: { accept: boolean; adverse: boolean };
}

export interface Pair {
  step: Step;
  without: Call;
  with: Call;
}

export interface Trial extends Round<Step, Pair> {
  revealed: number;
}

/** The arms take turns, so that a model which drifts or fails does so for both. */
export async function runArms(plan: Plan, steps: readonly Step[]): Promise<Trial> {
  let clock = 0;
  const open = (): Hindsight =>
    createHindsight({
      store: memoryStore(),
      now: () => new Date(clock),
      categories: { [CATEGORY]: { ...plan.settings, shadow: false, holdout: 0, private: false } },
    });
  const [empty, memory] = [open(), open()];
  fitsOf(runtimeBehind(memory)).patient = true;
  const due = steps
    .flatMap((step) => (step.outcome ? [{ step, ...step.outcome }] : []))
    .sort((a, b) => b.knownAt - a.knownAt);
  const made = new Map<Step, Call & { id: string }>();
  let revealed = 0;

  const pairOf = async (step: Step, i: number): Promise<Pair> => {
    clock = step.time;
    // An outcome enters the store only once it is known, so there is none for recall to hide.
    for (let next = due.at(-1); next && next.knownAt < clock; next = due.at(-1)) {
      due.pop();
      const call = made.get(next.step);
      if (!call || (call.declined && !plan.revealDeclined)) continue;
      // A category that judges by outcome is told labels alone, as in live use.
      const correct = call.undecided || plan.settings.judgeByOutcome ? undefined : call.declined === next.bad;
      const at = new Date(next.knownAt);
      await memory.recordOutcome({ category: CATEGORY, id: call.id, label: next.label, correct, at });
      revealed++;
    }
    const id = `case-${i}`;
    const without = await decideOn(empty, plan, step, { runId: id, readOnly: true });
    const call = await decideOn(memory, plan, step, { runId: id });
    made.set(step, { ...call, id });
    return { step, without, with: call };
  };
  try {
    const round = await decideEach(steps, plan, pairOf);
    return { ...round, revealed };
  } finally {
    await Promise.all([empty.close(), memory.close()]);
  }
}

async function decideOn(
  hindsight: Hindsight,
  plan: Plan,
  { case: { id, at, text, facts: columns }, subjectId }: Step,
  how: { runId: string; readOnly?: boolean },
): Promise<Call> {
  const request = text || plan.request;
  const runtime = runtimeBehind(hindsight);
  const category = runtime.category(CATEGORY);
  const { facts: schema, allows } = category;
  const facts = schema ? await rowForSchema(schema, columns, {}, (column) => !allows(column)) : columns;
  const costs = pricesOf(plan, facts);
  const options = { ...how, category: CATEGORY, request, facts, subjectId, caseId: id };
  const standing = how.readOnly ? undefined : await afterRules(runtime, options);
  const ran = await hindsight.run(
    options,
    async (context, run) =>
      checkAnswer(
        await decidingAgain({ asOf: runtime.now() }, () => plan.decide(context, { ...run, id, at, request })),
      ),
    (answer): Finalized => ({ ...answer, response: answer.response ?? answer.decision }),
  );
  // Scoring a run whose memory failed would pass the failure off as "memory makes no difference".
  const broken = ran.degraded.find(({ part }) => part === 'recall' || part === 'write');
  if (broken) throw new Error(broken.reason);

  const call = { ...callOf(plan, ran), costs };
  if (!standing) return call;
  const scope = checkScope(options);
  if (call.decidedBy === 'rule') {
    const [record] = await runtime.store.get([memoryKey(scope, how.runId)]);
    // A rule that overruled nothing came before triage, so no cut-off changes the case.
    if (isLive(record) && !memoryOf(record).overruled) return call;
  }
  const { risk, evidenceMissing } = ran;
  const alternatives = {
    evidence: { risk: risk && { ...risk, factors: [] }, evidenceMissing },
    sampled: isSampled(category, scope, id ?? how.runId),
    declinedIf: { accept: countAs(plan, standing.accept).declined, adverse: countAs(plan, standing.adverse).declined },
  };
  return { ...call, alternatives };
}

function callOf(plan: Plan, ran: HindsightFlowResult<BacktestAnswer | undefined>): Omit<Call, 'costs'> {
  const { result, reflection } = ran;
  // No person decides a case in a backtest's store.
  const decidedBy = ran.decidedBy as Call['decidedBy'];
  const decision = (decidedBy === 'model' ? result : ran)?.decision ?? '';
  const { undecided, declined } = countAs(plan, decision);
  const confidence = decidedBy === 'model' ? result?.confidenceScore : undefined;
  const leaning = undecided ? 0 : (declined ? 1 : -1) * (confidence ?? 1);
  // What was settled without the model ranks beyond all that it was asked about, in the estimate's order.
  const chance = decidedBy === 'estimate' && ran.risk ? ran.risk.probability : Number(declined);
  const risk = result ? (result.risk ?? leaning) : FAR * (chance + (declined ? 1 : -2));
  const ruleFailed = reflection.issues.some(({ code }) => code === 'rule_failed');
  const asked = result !== undefined;
  return { decision: normalizeWord(decision), undecided, declined, confidence, risk, decidedBy, asked, ruleFailed };
}

function countAs(plan: Plan, decision: string): Pick<Call, 'undecided' | 'declined'> {
  const meaning = decisionMeaning(plan.settings, decision);
  const undecided = meaning === 'refer' || plan.undecided.some((each) => sameLabel(each, decision));
  if (meaning === 'unknown' && !undecided)
    throw new Error(`The decision ${JSON.stringify(decision)} is undeclared. ${howToDeclareDecision(plan.settings)}`);
  return { undecided, declined: undecided ? plan.undecidedAs === 'declined' : meaning === 'adverse' };
}

function checkAnswer(answer: BacktestAnswer): BacktestAnswer {
  checkId('decision', checkObject('What decide returns', answer).decision);
  optional('confidenceScore', answer.confidenceScore, checkShare);
  if (answer.risk !== undefined && !Number.isFinite(answer.risk)) throw invalid('risk', 'a number', answer.risk);
  return answer;
}
