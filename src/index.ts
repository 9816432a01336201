export type { Incident } from './assistants/incidents.js';
export type { Synthesis } from './assistants/sentences.js';
export type { DecisionRecord } from './audit/decisions.js';
export type { Explanation } from './audit/explain.js';
export type { Checkpoint, Verification } from './audit/verify.js';
export { type BacktestReport, backtest } from './backtest/backtest.js';
export { describeBacktest } from './backtest/describe.js';
export type { Case, CaseRow } from './cases/case.js';
export { readCases } from './cases/read-cases.js';
export type { Link, Risk } from './core/domain/assessment.js';
export type { CategoryOptions } from './core/domain/category.js';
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
export type { BaseRate } from './evidence/base-rate/endings.js';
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
export type { Calibration } from './learning/calibration.js';
export type { Lesson } from './learning/lesson-book.js';
export type { Monitoring } from './monitoring/report.js';
export type { Route, Router, RouterOptions, Tier } from './routing/types.js';
export type { Finalized, HindsightFlowOptions, HindsightFlowResult, PreparedRun } from './run/types.js';
export { withFallback } from './stores/fallback/with-fallback.js';
export { localStore } from './stores/local/local-store.js';
