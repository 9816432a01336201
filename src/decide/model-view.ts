import type { Explanation } from '../audit/explain.js';
import type { Memory, Outcome, Scope } from '../core/domain/memory.js';
import { checkScope } from '../core/domain/scope.js';
import type { Category, Runtime } from '../core/runtime.js';
import { factsWhere } from '../memory/fact-filter.js';
import { scrubbed } from '../memory/scrubbed.js';
import { activeRun } from './attempt.js';
import { holdoutArm } from './holdout.js';

// A model that asks for itself, through a tool, a retriever or MCP, gets no more than a run would have shown it.

const OF_CASE = 'tenantId userId category subjectId caseId policyVersion at facts decision confidenceScore'.split(' ');
const OF_MEMORY = [...OF_CASE, 'id', 'kind', 'trust', 'score', 'signals'];
const OF_RUN = [...OF_CASE, 'runId', 'caseAt', 'shadow', 'heldOut', 'held', 'attempt', 'verified'];
const OF_OUTCOME = ['label', 'correct', 'at', 'presumed'];

function only<T extends object>(value: T, names: readonly string[]): T {
  return Object.fromEntries(Object.entries(value).filter(([name]) => names.includes(name))) as T;
}

function withoutReason<T extends Partial<Outcome>>(outcome: T | undefined): T | undefined {
  return outcome && only(outcome, OF_OUTCOME);
}

/** True where the category is in shadow, or the case is held out. Inside a run, the case is that run's. */
export function isWithheld(runtime: Runtime, asked: Scope & Pick<Memory, 'subjectId' | 'caseId'>): boolean {
  const scope = checkScope(asked);
  const { shadow, holdout } = runtime.category(scope.category);
  const inRun = activeRun()?.monitored.arm?.heldOut;
  if (shadow || inRun !== undefined) return Boolean(shadow || inRun);
  const arm = holdoutArm({ ...asked, ...scope }, '', holdout);
  // A question that names no case is in neither arm.
  return holdout === 1 || (arm?.unit !== undefined && arm.heldOut);
}

export function memoryForModel<M extends Memory>(memory: M, category: Category): M {
  if (category.freeText !== false) return scrubbed(memory, category);
  return { ...only(memory, OF_MEMORY), text: '', outcome: withoutReason(memory.outcome) };
}

/** Filters an explanation by today's settings, which may be stricter than when it was recorded. */
export function explanationForModel(run: Explanation, category: Category): Partial<Explanation> {
  const facts = run.facts && factsWhere(run.facts, category.allows);
  const withheld = category.shadow || run.shadow;
  // An estimate that was made with a fact names it, and its value.
  const hadHiddenFacts = Object.keys(facts ?? {}).length < Object.keys(run.facts ?? {}).length;
  const evidence = withheld || hadHiddenFacts ? { context: '', memories: [], learned: undefined } : {};
  if (category.freeText !== false && !category.shadow) return scrubbed({ ...run, facts, ...evidence }, category);
  return {
    ...only(run, OF_RUN),
    facts,
    learned: run.learned,
    ...evidence,
    context: '',
    outcome: withoutReason(run.outcome),
  };
}
