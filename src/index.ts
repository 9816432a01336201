export { type BacktestReport, backtest } from './analysis/backtest/backtest.js';
export { describeBacktest } from './analysis/backtest/describe.js';
export { describeComparison } from './analysis/comparison/describe.js';
export type { ComparedCase, CompareOptions, Comparison } from './analysis/comparison/types.js';
export type { Monitoring } from './analysis/monitoring/report.js';
export type { DecisionRecord } from './audit/decisions.js';
export type { Explanation } from './audit/explain.js';
export type { Checkpoint, Verification } from './audit/verify.js';
export type { BaseRate, Link, Risk } from './core/domain/assessment.js';
export type { CategoryOptions } from './core/domain/category.js';
export type {
  AfterRuleInput,
  Costs,
  Rule,
  RuleInput,
  Statement,
  TraceStep,
  TriageOptions,
} from './core/domain/decision.js';
export type {
  Facts,
  Memory,
  NestedFacts,
  Note,
  Outcome,
  RecalledMemory,
  RecallQuery,
  Reflection,
  Scope,
} from './core/domain/memory.js';
export type { ModelCall } from './core/domain/model-call.js';
export { HindsightError, type HindsightErrorCode } from './core/errors.js';
export type { HindsightEvent } from './core/events.js';
export type { Embedder } from './core/ports/embedder.js';
export type { Reranker } from './core/ports/reranker.js';
export type { Store } from './core/ports/store.js';
export type { NoticeQuery } from './decide/notice/notice.js';
export type {
  Finalized,
  HindsightFlowOptions,
  HindsightFlowResult,
  LadderResult,
  PreparedRun,
} from './decide/types.js';
export type { Case, CaseRow } from './files/reading/case.js';
export { readCases } from './files/reading/read-cases.js';
export {
  buildMemoryContext,
  configureHindsight,
  finalizeHindsightInteraction,
  retrieveRelevantMemories,
  runWithHindsight,
} from './instance/default-instance.js';
export { createHindsight, type Hindsight, type TypedHindsight } from './instance/instance.js';
export { createRouter } from './instance/router.js';
export type { HindsightOptions } from './instance/settings.js';
export type { Incident } from './memory/assistants/incidents.js';
export type { Synthesis } from './memory/assistants/sentences.js';
export type { Calibration } from './memory/learning/calibration.js';
export type { Lesson } from './memory/learning/lesson-book.js';
export type { RouterOptions, Tier } from './routing/settings.js';
export type { Route, Router } from './routing/types.js';
export { withFallback } from './stores/fallback/with-fallback.js';
export { localStore } from './stores/local/local-store.js';
