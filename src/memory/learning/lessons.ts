import { randomUUID } from 'node:crypto';
import { digest } from '../../core/records/digest.js';
import type { StoredRecord } from '../../core/records/record.js';
import { counterTag, ledgerRecord } from './counters.js';
import { type Finding, outcomeFindings, reflectionFindings } from './findings.js';
import type { Ledger } from './ledger.js';

/** A lesson is judged once this many runs that read it have a verdict. */
const FAIR_TRIAL = 10;

export type LessonStatus = 'active' | 'pinned' | 'retired';

/** A person's latest edit of a lesson. */
export interface Edit {
  id: string;
  status: LessonStatus;
  /** In a lesson that a person added. */
  text?: string;
  policyVersion?: string;
  by?: string;
}

export interface RatedLesson extends Finding {
  status: LessonStatus;
  /** How many runs that read it proved right, and how many wrong. */
  helped: number;
  didNotHelp: number;
  /** Who last added, pinned or retired it, where they gave a name. */
  by?: string;
}

export function editRecord(ledger: string, edit: Edit, at: number): StoredRecord {
  const tags = [counterTag(ledger, ['edit', edit.policyVersion])];
  return ledgerRecord(ledger, { key: digest('lesson', randomUUID()), type: 'lesson', at, tags, owners: [] }, edit);
}

/** A lesson that a person added. */
export function advice(id: string, text: string, at: number): Finding {
  return { id, source: 'person', text, evidence: { count: 0, ids: [] }, at, owners: [] };
}

/** Every lesson under a policy: the pinned, then those from people, from reflections and from outcomes. */
export async function deriveLessons(ledger: Ledger, policyVersion: string | undefined): Promise<RatedLesson[]> {
  const [edits, fromReflections, all] = await Promise.all([
    latestEdits(ledger, policyVersion),
    reflectionFindings(ledger, policyVersion),
    ledger.score(['verdict', policyVersion]),
  ]);
  const added = edits.flatMap(({ id, text, at }) => (text === undefined ? [] : advice(id, text, at)));
  const findings = [...added, ...fromReflections, ...(await outcomeFindings(ledger, policyVersion, all))];
  const lessons = findings.map(async (finding): Promise<RatedLesson> => {
    const { right: helped, wrong: didNotHelp } = await ledger.score(['shown', policyVersion, finding.id]);
    const tried = helped + didNotHelp;
    // With few runs that did not read it, the baseline is near a half.
    const without = finding.accuracy ?? (all.right - helped + 2) / (all.right + all.wrong - tried + 4);
    const fails = tried >= FAIR_TRIAL && didNotHelp > 0 && helped / tried <= without;
    const { status: said = 'active', by } = edits.find(({ id }) => id === finding.id) ?? {};
    return { ...finding, status: said === 'active' && fails ? 'retired' : said, helped, didNotHelp, by };
  });
  return (await Promise.all(lessons)).sort((a, b) => Number(b.status === 'pinned') - Number(a.status === 'pinned'));
}

/** The latest edit of each lesson, newest first. */
async function latestEdits(ledger: Ledger, policyVersion: string | undefined): Promise<(Edit & { at: number })[]> {
  const edits = new Map<string, Edit & { at: number }>();
  for (const { body, at } of await ledger.latest<Edit>(['edit', policyVersion], Number.POSITIVE_INFINITY))
    if (!edits.has(body.id)) edits.set(body.id, { ...body, at });
  return [...edits.values()];
}
