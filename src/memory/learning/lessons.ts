import { randomUUID } from 'node:crypto';
import type { Tally } from '../../core/ports/search.js';
import type { Write } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { Category } from '../../core/runtime.js';
import { counter, type LedgerScope, ledgerRecord } from './counters.js';
import { type Finding, outcomeFindings, reflectionFindings } from './findings.js';
import type { Ledger } from './ledger.js';

/** A lesson is judged once this many runs that read it have a verdict. */
const FAIR_TRIAL = 10;

export type LessonStatus = 'active' | 'pinned' | 'retired';

/** A person's latest say on a lesson. */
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
  /** Verdicts on the runs that read it. */
  helped: number;
  didNotHelp: number;
  /** When its latest evidence became known. */
  at: number;
  /** Who last added, pinned or retired it, where they gave a name. */
  by?: string;
}

export function editWrite(scope: LedgerScope, edit: Edit, at: number): Write {
  const head = { key: digest('lesson', randomUUID()), type: 'lesson', at, tags: [], owners: [] };
  return {
    op: 'put',
    record: ledgerRecord(scope, head, edit, new Map([[counter('edit', edit.policyVersion, edit.id), 1]])),
  };
}

/** Every lesson under a policy: the pinned, then those from people, from reflections and from outcomes. */
export async function lessonsOf(
  ledger: Ledger,
  policyVersion: string | undefined,
  category: Category,
): Promise<RatedLesson[]> {
  const [edits, fromOutcomes] = await Promise.all([
    editsOf(ledger, policyVersion),
    outcomeFindings(ledger, policyVersion, category),
  ]);
  const added = edits.flatMap(({ id, text, tally }): Finding[] =>
    text === undefined ? [] : [{ id, source: 'person', text, tally, owners: [] }],
  );
  const all = ledger.score(counter('verdict', policyVersion));
  const lessons = [...added, ...reflectionFindings(ledger, policyVersion), ...fromOutcomes].map(
    (finding): RatedLesson => {
      const { right: helped, wrong: didNotHelp } = ledger.score(counter('shown', policyVersion, finding.id));
      const tried = helped + didNotHelp;
      // With few runs that did not read it, the mark is near a half.
      const without = finding.accuracy ?? (all.right - helped + 2) / (all.right + all.wrong - tried + 4);
      const fails = tried >= FAIR_TRIAL && didNotHelp > 0 && helped / tried <= without;
      const { status: said = 'active', by } = edits.find(({ id }) => id === finding.id) ?? {};
      return {
        ...finding,
        status: said === 'active' && fails ? 'retired' : said,
        helped,
        didNotHelp,
        by,
        at: finding.tally.latest[0]?.at ?? 0,
      };
    },
  );
  return lessons.sort((a, b) => Number(b.status === 'pinned') - Number(a.status === 'pinned'));
}

async function editsOf(ledger: Ledger, policyVersion: string | undefined): Promise<(Edit & { tally: Tally })[]> {
  const tallies = ledger.in('edit', policyVersion).sort((a, b) => (b.latest[0]?.tick ?? 0) - (a.latest[0]?.tick ?? 0));
  const edits = await Promise.all(
    tallies.map(async (tally) => (await ledger.entries<Edit>(tally, 1)).map(({ body }) => ({ ...body, tally }))),
  );
  return edits.flat().filter((edit) => edit.policyVersion === policyVersion);
}
