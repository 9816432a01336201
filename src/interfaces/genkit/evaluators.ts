import { type Genkit, Message, z } from 'genkit';
import { type BaseEvalDataPoint, EvalStatusEnum, type Score } from 'genkit/evaluator';
import { extractJson } from 'genkit/extract';
import type { Reflection } from '../../core/domain/memory.js';
import { decisionMeaning, isDecisionCategory, labelMeaning } from '../../core/domain/vocabulary.js';
import { parseOptions } from '../../core/input/schema.js';
import type { Runtime } from '../../core/runtime.js';
import { readDecision, storable } from '../../decide/answer.js';
import { confidenceIssues, reflect } from '../../decide/checks/reflection.js';
import type { Finalized } from '../../decide/types.js';
import { lookUp } from '../../decide/wrapper.js';
import { runtimeBehind } from '../../instance/instance.js';
import { withSchema } from '../../memory/case-facts.js';
import { contextOf, SCOPE_KEYS, type ScopeOptions, ScopeSchema, scopeOf } from './caller.js';
import { type HindsightPluginOptions, instanceOf } from './options.js';
import type { Receipt } from './receipt.js';

const ThresholdSchema = z.object({ threshold: z.number().min(0).max(1).optional() });
const CategorySchema = ScopeSchema.pick({ category: true }).partial();

type AnswerChecks = Pick<Receipt, 'reflection' | 'previous'>;

/** Genkit would count the error of prose with a brace in it as a failed case. */
function jsonIn(text: string): unknown {
  try {
    return extractJson(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** An output is a flow's value, a whole `generate` response, or a model's own JSON. */
function read(output: unknown): { answer: Finalized; receipt?: Receipt; said: unknown } {
  const given = Object(output);
  const ofFlow = given.runId && given.reflection;
  const said = ofFlow ? given.result : given.message?.content ? new Message(given.message).text : output;
  const answer = { response: '', ...readDecision(typeof said === 'string' ? jsonIn(said) : said) };
  // A rule may have decided, with or without the model.
  if (ofFlow) answer.decision = given.decision ?? answer.decision;
  return { answer, said, receipt: ofFlow ? given : given.custom?.hindsight };
}

function unknown(reasoning: string): Score {
  return { status: EvalStatusEnum.UNKNOWN, details: { reasoning } };
}

function judged(issues: Reflection['issues'], codes: string[], passed: string): Score {
  const issue = issues.find(({ code }) => codes.includes(code));
  return {
    status: issue ? EvalStatusEnum.FAIL : EvalStatusEnum.PASS,
    details: { reasoning: issue?.message ?? passed },
  };
}

function confidence({ output }: BaseEvalDataPoint, threshold?: number): Score {
  const { answer, receipt } = read(output);
  const { decidedBy = 'model', result } = Object(output);
  if (receipt && decidedBy !== 'model' && result === undefined) return unknown('No model was called.');
  const score = answer.confidenceScore;
  if (typeof score !== 'number' || !(score >= 0 && score <= 1)) {
    return { status: EvalStatusEnum.FAIL, details: { reasoning: 'The output states no confidence from 0 to 1.' } };
  }
  const issues = threshold === undefined && receipt ? receipt.reflection.issues : confidenceIssues(score, threshold);
  return { score, ...judged(issues, ['low_confidence', 'overconfident'], `Confidence was ${score}.`) };
}

/** `reference` is a label, or `{ label, category }`. With no category, all that declare the label must agree. */
function outcome({ categories }: Runtime, { output, reference }: BaseEvalDataPoint, named?: string): Score {
  const { label = reference, category = named } = Object(reference);
  if (typeof label !== 'string') return unknown('The reference has no outcome.');
  const { answer, said } = read(output);
  // A plain flow may answer with the word alone.
  const decision = answer.decision ?? said;
  if (typeof decision !== 'string') return unknown('The output has no decision.');
  const readings = [...categories]
    .filter(([name, settings]) => name === (category ?? name) && isDecisionCategory(settings))
    .map(([, settings]) => ({ ending: labelMeaning(settings, label), side: decisionMeaning(settings, decision) }))
    .filter(({ ending }) => ending !== 'unknown');
  const [first] = readings;
  if (!first)
    return unknown(`The label "${label}" is not declared in ${category ?? 'a category'}, with adverseOutcomes.`);
  const { ending, side } = first;
  if (readings.some((other) => other.ending !== ending || other.side !== side))
    return unknown('The categories read these words differently. Name one in the reference or in the options.');
  if (ending === 'open') return unknown(`"${label}" is no ending yet.`);
  if (side === 'refer') return unknown('The case was referred to a person.');
  if (side === 'unknown') return unknown('The decision is none of the words that the category declares.');
  const isRight = (side === 'accept') === (ending === 'good');
  return {
    score: Number(isRight),
    status: isRight ? EvalStatusEnum.PASS : EvalStatusEnum.FAIL,
    details: { reasoning: `The decision was "${decision}", and the case ended as "${label}".` },
  };
}

export function defineEvaluators(ai: Genkit, plugin: HindsightPluginOptions): void {
  const runtime = (): Runtime => runtimeBehind(instanceOf(plugin));

  /** What a run would have found, had it given this answer. */
  const lookUpCase = async (input: unknown, answer: Finalized, scope: ScopeOptions): Promise<AnswerChecks> => {
    const { request = input, facts } = Object(input);
    const asked = { ...scopeOf(contextOf(ai), scope, plugin), request, facts, readOnly: true };
    const [attempt, briefing] = await withSchema(runtime(), asked, 'run', (own) => lookUp(runtime(), own));
    const { previous } = briefing.given;
    const reflection = reflect(attempt, storable(attempt, answer), briefing);
    return { reflection, previous: previous?.decision && previous.id };
  };

  const consistency = async ({ input, output }: BaseEvalDataPoint, scope?: ScopeOptions): Promise<Score> => {
    if (scope) parseOptions('The evaluator', SCOPE_KEYS, scope);
    const { answer, receipt } = read(output);
    const run = receipt ?? (scope && (await lookUpCase(input, answer, scope)));
    if (!run) return unknown('The output is not that of a run. Give the evaluator a category to look the case up in.');
    const passed = `It contradicts no standing decision of run ${run.previous}.`;
    const verdict = judged(run.reflection.issues, ['inconsistent'], passed);
    if (verdict.status === EvalStatusEnum.FAIL) return { score: 0, ...verdict };
    if (answer.decision === undefined) return unknown('The output has no decision.');
    return run.previous ? { score: 1, ...verdict } : unknown('This case has no earlier decision.');
  };

  const define = <S extends z.AnyZodObject>(
    displayName: string,
    definition: string,
    schema: S,
    score: (point: BaseEvalDataPoint, given?: z.infer<S>) => Score | Promise<Score>,
  ): void => {
    const name = `hindsight/${displayName.toLowerCase()}`;
    ai.defineEvaluator(
      { name, displayName, definition, isBilled: false, configSchema: schema.optional() },
      async (point, given) => ({ testCaseId: point.testCaseId, evaluation: await score(point, given) }),
    );
  };
  define(
    'Consistency',
    'Whether the decision agrees with the latest one on the same case, unless that proved wrong.',
    ScopeSchema,
    consistency,
  );
  define(
    'Confidence',
    'The stated confidence. It fails under the threshold, or where such answers have often proved wrong.',
    ThresholdSchema,
    (point, given) => confidence(point, given?.threshold),
  );
  define(
    'Outcome',
    'Whether the final decision accepts a case that ended well, or turns down one that ended badly.',
    CategorySchema,
    (point, given) => outcome(runtime(), point, given?.category),
  );
}
