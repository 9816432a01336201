import { redirectToArm } from '../core/horizon.js';
import { definedOnly } from '../core/input/schema.js';
import type { Embedding } from '../core/ports/embedder.js';
import type { OnDegraded } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import type { CheckedQuery } from '../memory/recall-query.js';
import { baseRates } from './base-rate.js';
import { conversation, extractedFacts } from './conversation.js';
import { lessons } from './lessons.js';
import { links } from './links/links.js';
import { estimateDue, undeclaredLabels } from './missing.js';
import { pinnedNotes } from './pinned.js';
import { precedents } from './precedents/precedents.js';
import { risks } from './risk/risk.js';
import { screenedRecall } from './risk/screened-recall.js';
import type { Evidence, GivenEvidence, Inquiry, Source } from './source.js';
import { subjectCases } from './subject.js';

/** In the order of their lines in a context: what a model should lean on most comes first. */
export const SOURCES: readonly Source[] = [
  pinnedNotes,
  risks,
  links,
  baseRates,
  precedents,
  extractedFacts,
  conversation,
  subjectCases,
  lessons,
  undeclaredLabels,
  estimateDue,
];

/** The sources that an answer is checked against. */
export const STANDARDS: typeof SOURCES = [precedents, lessons];

/** For a caller that has made its own context: `STANDARDS`, and the sources whose absence is flagged. */
export const CHECKS: typeof SOURCES = [...STANDARDS, links, risks, undeclaredLabels, estimateDue];

/** What an executor was given, from what the sources put in its decision record. */
export function recordedEvidence(learned: object = {}): Partial<GivenEvidence> {
  const { risk, links, baseRate, evidenceMissing }: Partial<GivenEvidence> = learned;
  return definedOnly({ risk: risk && { ...risk, leftOut: risk.leftOut ?? [] }, links, baseRate, evidenceMissing });
}

/** Queries the sources concurrently, sharing one search. */
export function consult(
  sources: readonly Source[],
  asked: Inquiry,
  embedding?: Promise<Embedding | undefined>,
): Promise<Evidence>[] {
  const inquiry = redirectToArm(asked);
  const wants = Object.assign({}, ...sources.map((source) => source.wants?.(inquiry)));
  const retrieval = screenedRecall({ ...inquiry, query: { ...inquiry.query, wants } }, embedding);
  // A source that does not need the search survives its failure, and the others report it.
  void Promise.allSettled([retrieval]);
  return sources.map(async ({ gather }) => gather(inquiry, retrieval));
}

/** One source's evidence, outside a run. */
export function consultOne(
  source: Source,
  runtime: Runtime,
  query: CheckedQuery,
  report: OnDegraded,
): Promise<Evidence> {
  const inquiry = { runtime, query, report, category: runtime.category(query.category) };
  return consult([source], inquiry)[0] as Promise<Evidence>;
}
