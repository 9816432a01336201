import { setImmediate as turn } from 'node:timers/promises';
import { sameLabel } from '../../core/domain/category.js';
import { decisionMeaning, howToDeclareDecision, normalizeWord } from '../../core/domain/vocabulary.js';
import { messageOf } from '../../core/errors.js';
import { checkId, checkObject, checkShare, invalid, optional } from '../../core/input/arguments.js';
import { rowForSchema } from '../../core/input/fact-cells.js';
import { withoutWrites } from '../../core/read-only.js';
import type { Finalized } from '../../decide/types.js';
import { fitsOf } from '../../evidence/risk/fits.js';
import { createHindsight, type Hindsight, runtimeBehind } from '../../instance/instance.js';
import { memoryStore } from '../../testing/memory-store.js';
import type { BacktestAnswer, Plan } from './options.js';
import type { Skipped, Step } from './timeline.js';

const CATEGORY = 'backtest';
const FAILURES_IN_A_ROW = 5;

/** One arm's answer to one case. */
export interface Call {
  decision: string;
  undecided: boolean;
  /** An undecided case is counted by `undecidedAs`. */
  declined: boolean;
  risk: number;
  confidence?: number;
}

export interface Pair {
  step: Step;
  without: Call;
  with: Call;
}

export interface Trial {
  pairs: Pair[];
  failed: Skipped[];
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
  const trial: Trial = { pairs: [], failed: [], revealed: 0 };
  let failures = 0;

  try {
    for (const [i, step] of steps.entries()) {
      // Nothing here waits on I/O, so a signal would otherwise go unheard.
      await turn();
      if (plan.signal?.aborted) break;
      clock = step.time;
      // An outcome enters the store only once it is known, so there is none for recall to hide.
      for (let next = due.at(-1); next && next.knownAt < clock; due.pop(), next = due.at(-1)) {
        const call = made.get(next.step);
        if (!call || (call.declined && !plan.revealDeclined)) continue;
        // A category that judges by outcome is told labels alone, as in live use.
        const correct = call.undecided || plan.settings.judgeByOutcome ? undefined : call.declined === next.bad;
        const at = new Date(next.knownAt);
        await memory.recordOutcome({ category: CATEGORY, id: call.id, label: next.label, correct, at });
        trial.revealed++;
      }
      try {
        const id = `case-${i}`;
        const without = await decideOn(empty, plan, step, { runId: id, readOnly: true });
        const call = await decideOn(memory, plan, step, { runId: id });
        made.set(step, { ...call, id });
        trial.pairs.push({ step, without, with: call });
        failures = 0;
      } catch (error) {
        trial.failed.push({ line: step.line, reason: messageOf(error) });
        if (++failures === FAILURES_IN_A_ROW) break;
      }
      plan.onProgress?.(i + 1, steps.length);
    }
  } finally {
    await Promise.all([empty.close(), memory.close()]);
  }
  return trial;
}

async function decideOn(
  hindsight: Hindsight,
  plan: Plan,
  { case: { id, at, text, facts: columns }, subjectId }: Step,
  how: { runId: string; readOnly?: boolean },
): Promise<Call> {
  const request = text || plan.request;
  const { facts: schema, allows } = runtimeBehind(hindsight).category(CATEGORY);
  const facts = schema ? await rowForSchema(schema, columns, {}, (column) => !allows(column)) : columns;
  const { result, degraded } = await hindsight.run(
    { ...how, category: CATEGORY, request, facts, subjectId, caseId: id },
    async (context, run) => checkAnswer(await withoutWrites(() => plan.decide(context, { ...run, id, at, request }))),
    (answer): Finalized => ({ ...answer, response: answer.response ?? answer.decision }),
  );
  // Scoring a run whose memory failed would pass the failure off as "memory makes no difference".
  const broken = degraded.find(({ part }) => part === 'recall' || part === 'write');
  if (broken) throw new Error(broken.reason);

  const { decision, confidenceScore: confidence } = result;
  const meaning = decisionMeaning(plan.settings, decision);
  const undecided = meaning === 'refer' || plan.undecided.some((each) => sameLabel(each, decision));
  if (meaning === 'unknown' && !undecided)
    throw new Error(`The decision ${JSON.stringify(decision)} is undeclared. ${howToDeclareDecision(plan.settings)}`);
  const declined = undecided ? plan.undecidedAs === 'declined' : meaning === 'adverse';
  const leaning = undecided ? 0 : (declined ? 1 : -1) * (confidence ?? 1);
  return { decision: normalizeWord(decision), undecided, declined, confidence, risk: result.risk ?? leaning };
}

function checkAnswer(answer: BacktestAnswer): BacktestAnswer {
  checkId('decision', checkObject('What decide returns', answer).decision);
  optional('confidenceScore', answer.confidenceScore, checkShare);
  if (answer.risk !== undefined && !Number.isFinite(answer.risk)) throw invalid('risk', 'a number', answer.risk);
  return answer;
}
