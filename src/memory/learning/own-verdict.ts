import type { CategoryOptions } from '../../core/domain/category.js';
import { firstDecision } from '../../core/domain/decision.js';
import type { Memory } from '../../core/domain/memory.js';
import { decisionMeaning, labelMeaning } from '../../core/domain/vocabulary.js';
import type { RecordEvent } from '../../core/records/record.js';
import { judges } from '../search/index.js';

function allDecisions({ overruled = [], decision }: Memory): string[] {
  return [...overruled.map((ruling) => ruling.decision), decision].filter((each) => each !== undefined);
}

/** What an outcome's verdict says of the model's own decision, though it may be on one that replaced that. */
export function ownVerdict(memory: Memory, event: RecordEvent, category: CategoryOptions): boolean | undefined {
  const { correct } = event;
  const own = firstDecision(memory).decision;
  const isOfFinal = event.judged === undefined && memory.overruled !== undefined;
  const judged = isOfFinal ? memory.decision : allDecisions(memory).find((decision) => judges(event, decision));
  if (judged === own && judges(event, own)) return correct;
  if (correct === undefined || judged === undefined || own === undefined) return undefined;
  const meanings = [own, judged].map((decision) => decisionMeaning(category, decision));
  if (meanings.includes('refer')) return undefined;
  // Of two answers that are not opposites, both can be wrong.
  if (meanings.includes('unknown')) return correct ? false : undefined;
  return meanings[0] === meanings[1] ? correct : !correct;
}

/** What a label says of the model's own decision. It judges a refusal only where somebody accepted the case. */
export function verdictByLabel(
  memory: Memory,
  label: string | undefined,
  category: CategoryOptions,
): boolean | undefined {
  const own = firstDecision(memory).decision;
  if (!category.judgeByOutcome || own === undefined || label === undefined) return undefined;
  const [said, ended] = [decisionMeaning(category, own), labelMeaning(category, label)];
  if (ended !== 'good' && ended !== 'adverse') return undefined;
  if (said === 'accept') return ended === 'good';
  const wentThrough = allDecisions(memory).some((decision) => decisionMeaning(category, decision) === 'accept');
  return said === 'adverse' && wentThrough ? ended === 'adverse' : undefined;
}
