import { pastCase } from '../core/horizon.js';
import { gapsIn, missingFrom } from '../evidence/missing.js';
import type { Evidence } from '../evidence/source.js';
import { consult, type Given, SOURCES } from '../evidence/sources.js';
import type { Attempt } from './attempt.js';

/** What all sources said, with their values joined. */
export interface Gathered {
  evidence: Evidence<Partial<Given>>[];
  given: Given;
  /** What was due and could not be had, in a holdout and in `shadow` too. */
  absent: ('risk' | 'links' | 'previous')[];
  standards: NonNullable<Evidence<Given>['standards']> & { replacedDecision?: string };
}

/** The reads run side by side, so that a store that is down costs one deadline and not one each. */
export async function gather(attempt: Attempt, sources = SOURCES): Promise<Gathered> {
  const briefs = sources === SOURCES;
  const { runtime, report, until, blindTo, announcement, readOnly, case: own } = attempt;
  const limit = briefs ? attempt.limit : 0;
  const except = pastCase()?.except ?? (attempt.named ? attempt.key : undefined);
  const query = {
    ...own,
    limit,
    until,
    at: attempt.at,
    except,
    blindTo,
    protectedFacts: attempt.protectedFacts,
    earlier: attempt.transcript.earlier,
    run: { policyVersion: own.policyVersion },
  };
  const beginning = attempt.begin();
  const embedding = limit > 0 || !attempt.readOnly ? attempt.embed() : Promise.resolve(undefined);
  const inquiry = { runtime, query, category: runtime.category(own.category), report, announcement, readOnly };
  const asked = consult(sources, inquiry, embedding);
  const [said] = await Promise.all([
    Promise.all(asked.map((each) => attempt.tolerate('recall', each, {}))),
    attempt.checkRetry(),
    attempt.readOnly || attempt.tolerate('recall', runtime.trail.catchUp(own.tenantId, report), undefined),
    embedding,
    beginning,
  ]);
  if (briefs) attempt.linkFigures = said.find(({ linkFigures }) => linkFigures)?.linkFigures;
  const isWithheld = Boolean(inquiry.category.shadow || attempt.monitored.arm?.heldOut);
  const bySource = new Map(sources.map((source, i) => [source, said[i] ?? {}]));
  const evidence: Gathered['evidence'] = [...said, missingFrom(bySource, inquiry, isWithheld)];
  const given: Given = Object.assign({ memories: [] }, ...evidence.map((each) => each.given));
  const gaps = gapsIn(bySource, inquiry);
  const isUnread = !given.previous && attempt.degraded.some(({ part }) => part === 'recall' || part === 'store');
  return {
    evidence,
    given,
    absent: (['risk', 'links', 'previous'] as const).filter((name) =>
      name === 'previous' ? isUnread : gaps[name].length > 0,
    ),
    standards: Object.assign(
      { replacedDecision: attempt.replacedDecision },
      ...evidence.map(({ standards }) => standards),
    ),
  };
}
