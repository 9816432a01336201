import * as v from 'valibot';
import { sameLabel } from '../../core/domain/category.js';
import type { Costs } from '../../core/domain/decision.js';
import { decisionMeaning, howToDeclareDecision, normalizeWord } from '../../core/domain/vocabulary.js';
import { decidingAgain } from '../../core/horizon.js';
import { rowForSchema } from '../../core/input/fact-cells.js';
import { having, ID, parse, SHARE, satisfying } from '../../core/input/schema.js';
import type { Runtime } from '../../core/runtime.js';
import { type Attempt, startAttempt } from '../../decide/attempt.js';
import { afterModel, answerBy } from '../../decide/rules/ladder.js';
import { isSampled, type Side, type TriageInput, wordFor } from '../../decide/rules/triage.js';
import type { Executor, HindsightFlowOptions, HindsightFlowResult } from '../../decide/types.js';
import { stages } from '../../decide/wrapper.js';
import { fitsOf } from '../../evidence/risk/fits.js';
import { createHindsight, type Hindsight, runtimeBehind } from '../../instance/instance.js';
import { withSchema } from '../../memory/case-facts.js';
import { memoryStore } from '../../testing/memory-store.js';
import { decideEach, type Round } from '../comparison/engine.js';
import type { Sides } from '../comparison/report.js';
import { pricesOf } from '../comparison/score.js';
import type { Verdict } from '../comparison/types.js';
import type { BacktestAnswer, Plan } from './options.js';
import type { TimelineCase } from './timeline.js';

const SCOPE = { tenantId: 'default', category: 'backtest' };
/** Beyond any scale that `decide` may use for its `risk`. */
const FAR = Number.MAX_VALUE / 8;
const ANSWER = having<BacktestAnswer>('an object', {
  decision: ID,
  confidenceScore: v.optional(SHARE),
  risk: v.optional(satisfying('a number', Number.isFinite)),
});

/** One arm's answer to one case. */
export interface ArmVerdict extends Verdict {
  /** A referral is counted by `undecidedAs`. */
  declined: boolean;
  risk: number;
  /** The model's confidence, where its decision is final. */
  confidence?: number;
  /** With memory, in a case that no rule decided before triage: what it takes to decide it at another cut-off. */
  alternatives?: {
    evidence: TriageInput;
    sampled: boolean;
    /** Whether the case would count as declined, had the estimate taken each side and the after-rules seen that. */
    declinedIf: Record<Side, boolean>;
  };
}

/** The arm without memory is `recorded`, and the one with it the `candidate`. */
export type ArmPair = Sides<ArmVerdict> & { costs: Costs };

/** The arms take turns, so that a model which drifts or fails does so for both. */
export async function runArms(
  plan: Plan,
  steps: readonly TimelineCase[],
): Promise<Round<TimelineCase, ArmPair> & { revealed: number }> {
  let clock = 0;
  const open = (): Hindsight =>
    createHindsight({
      store: memoryStore(),
      now: () => new Date(clock),
      categories: { [SCOPE.category]: { ...plan.settings, shadow: false, holdout: 0, private: false } },
    });
  const [empty, memory] = [open(), open()];
  fitsOf(runtimeBehind(memory)).patient = true;
  const { facts: schema, allows } = runtimeBehind(memory).category(SCOPE.category);
  const due = steps
    .flatMap((step, index) => (step.outcome ? [{ index, ...step.outcome }] : []))
    .sort((a, b) => b.knownAt - a.knownAt);
  const made: ArmVerdict[] = [];
  let revealed = 0;

  const pairOf = async (step: TimelineCase, index: number): Promise<ArmPair> => {
    clock = step.time;
    // An outcome enters the store only once it is known, so there is none for recall to hide.
    for (let next = due.at(-1); next && next.knownAt < clock; next = due.at(-1)) {
      due.pop();
      const call = made[next.index];
      if (!call || (call.declined && !plan.revealDeclined)) continue;
      // A category that judges by outcome gets only labels, as in live use.
      const correct = call.meaning === 'refer' || plan.settings.judgeByOutcome ? undefined : call.declined === next.bad;
      const at = new Date(next.knownAt);
      await memory.recordOutcome({ ...SCOPE, id: `case-${next.index}`, label: next.label, correct, at });
      revealed++;
    }
    const { id: caseId, text, facts: columns } = step.case;
    const facts = schema ? await rowForSchema(schema, columns, {}, (column) => !allows(column)) : columns;
    const costs = pricesOf(plan, facts);
    const ids = { ...SCOPE, runId: `case-${index}`, caseId, subjectId: step.subjectId };
    const options = { ...ids, request: text || plan.request, facts };
    const recorded = await decideOn(runtimeBehind(empty), plan, step, { ...options, readOnly: true });
    const candidate = await decideOn(runtimeBehind(memory), plan, step, options);
    made[index] = candidate;
    return { recorded, candidate, costs, outcome: step.outcome };
  };
  try {
    return { ...(await decideEach(steps, plan, pairOf)), revealed };
  } finally {
    await Promise.all([empty.close(), memory.close()]);
  }
}

async function decideOn(
  runtime: Runtime,
  plan: Plan,
  step: TimelineCase,
  options: HindsightFlowOptions,
): Promise<ArmVerdict> {
  const attempt = await withSchema(runtime, options, 'run', (conformed) => startAttempt(runtime, conformed));
  const own = { id: step.case.id, at: step.case.at, request: options.request };
  const past = { asOf: runtime.now(), arm: { runtime, scope: SCOPE } };
  const decide: Executor<BacktestAnswer> = async (context, run): Promise<BacktestAnswer> =>
    parse("decide's answer", ANSWER, await decidingAgain(past, () => plan.decide(context, { ...run, ...own })));
  const ran = await stages(attempt, decide, (answer) => ({ ...answer, response: answer.response ?? answer.decision }));
  // Scoring a run whose memory failed would pass the failure off as "memory makes no difference".
  const broken = ran.degraded.find(({ part }) => part === 'recall' || part === 'write');
  if (broken) throw new Error(broken.reason);

  const call = toArmVerdict(plan, ran);
  // No cut-off changes a case that a rule decided before triage.
  if (options.readOnly || (ran.decidedBy === 'rule' && !attempt.trace.some(({ after }) => after))) return call;
  const { risk, evidenceMissing } = ran;
  const alternatives = {
    evidence: { risk: risk && { ...risk, factors: [] }, evidenceMissing },
    sampled: isSampled(attempt.category, SCOPE, own.id ?? ran.runId),
    declinedIf: {
      accept: await wouldDecline(plan, attempt, 'accept'),
      adverse: await wouldDecline(plan, attempt, 'adverse', risk?.reasons),
    },
  };
  return { ...call, alternatives };
}

async function wouldDecline(plan: Plan, attempt: Attempt, side: Side, reasons: string[] = []): Promise<boolean> {
  const answer = answerBy(attempt, 'estimate', wordFor(attempt.category, side), reasons);
  const { decision = '' } = await afterModel({ ...attempt, trace: [], readOnly: true }, answer);
  return countAs(plan, decision).declined;
}

function toArmVerdict(plan: Plan, ran: HindsightFlowResult<BacktestAnswer | undefined>): ArmVerdict {
  const { result, decidedBy, reflection } = ran;
  const decision = (decidedBy === 'model' ? result : ran)?.decision ?? '';
  const { meaning, declined } = countAs(plan, decision);
  const confidence = decidedBy === 'model' ? result?.confidenceScore : undefined;
  const leaning = meaning === 'refer' ? 0 : (declined ? 1 : -1) * (confidence ?? 1);
  // What was settled without the model ranks beyond all that it was asked about, in the estimate's order.
  const chance = decidedBy === 'estimate' && ran.risk ? ran.risk.probability : Number(declined);
  const risk = result ? (result.risk ?? leaning) : FAR * (chance + (declined ? 1 : -2));
  const flags = [...new Set(reflection.issues.map(({ code }) => code))];
  const model = { calls: result ? 1 : 0 };
  return { decision: normalizeWord(decision), meaning, declined, confidence, risk, decidedBy, flags, model };
}

function countAs(
  { settings, undecided, undecidedAs }: Plan,
  decision: string,
): Pick<ArmVerdict, 'meaning' | 'declined'> {
  const meaning = undecided.some((each) => sameLabel(each, decision)) ? 'refer' : decisionMeaning(settings, decision);
  if (meaning === 'unknown')
    throw new Error(`The decision ${JSON.stringify(decision)} is undeclared. ${howToDeclareDecision(settings)}`);
  return { meaning, declined: meaning === 'refer' ? undecidedAs === 'declined' : meaning === 'adverse' };
}
