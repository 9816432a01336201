import { groupEnding, maturedUntil } from '../../core/domain/ending.js';
import type { DecidedBy } from '../../core/domain/memory.js';
import { normalizeWord } from '../../core/domain/vocabulary.js';
import type { StoredCaseRow } from '../../core/ports/cases.js';
import { decisionSteps } from '../../core/records/case-row.js';
import type { Category, Runtime } from '../../core/runtime.js';
import { monitoredValue } from '../../memory/monitored.js';
import { accepts } from '../monitoring/counts.js';
import { overrulingsOf } from '../monitoring/deciders.js';
import { overrulingName } from '../monitoring/describe.js';
import { groupName } from '../monitoring/fairness.js';
import { NOT_GIVEN } from '../monitoring/totals.js';
import { fits, type MemoryFilter, type Row, withPresumedOutcome } from './memories.js';

/** Filter values that match several decisions or outcomes. */
export const ANY = '(any)';
export const NOT_YET = '(none)';
export const ACCEPTED = '(accepted)';
export const BAD = '(bad)';

/** All conditions hold together. */
export interface ListFilter extends MemoryFilter {
  /** In lower case, as is `outcome`. */
  decision?: string;
  outcome?: string;
  decidedBy?: DecidedBy;
  /** The rule's id, or the person's name. */
  by?: string;
  /** As `overrulingName` gives it. */
  overruling?: string;
  /** `case` is anything but a run. */
  kind?: 'run' | 'case';
  policy?: string;
  group?: { fact: string; value: string };
  /** Leaves out the cases that are too young to have matured, as a rate of outcomes does. */
  matured?: boolean;
}

/** What a filter looks at, in a row or in a count of rows. */
type Filtered = Partial<
  Pick<StoredCaseRow, 'kind' | 'decision' | 'decidedBy' | 'decider' | 'overruled' | 'policy' | 'groups' | 'facts'>
> & {
  label?: string;
  young?: boolean;
};

export function isNarrowed(filter: ListFilter): boolean {
  const { decision, outcome, decidedBy, by, overruling, kind, policy, group, matured } = filter;
  const conditions = [decision, outcome, decidedBy, by, overruling, kind, policy, group];
  return matured || conditions.some((condition) => condition !== undefined);
}

/** The one word that a condition asks for, for the database to look up. */
export function onlyWord(wanted?: string): string[] | undefined {
  return wanted === undefined || [ANY, NOT_YET, ACCEPTED, BAD].includes(wanted) ? undefined : [wanted];
}

function isWanted(wanted: string | undefined, word: string | undefined): boolean {
  return wanted === undefined || wanted === (word ?? NOT_YET) || (wanted === ANY && word !== undefined);
}

export function passes(category: Category, row: Filtered, filter: ListFilter): boolean {
  const { decision, outcome, decidedBy, overruling, kind, policy, group } = filter;
  const groupOf = (fact: string): string =>
    groupName(row, [fact, monitoredValue(category.monitorFacts, fact) ?? true]) ?? NOT_GIVEN;
  return Boolean(
    (decision === ACCEPTED ? accepts(category, row) : isWanted(decision, row.decision)) &&
      (outcome === BAD ? groupEnding(category, { label: row.label }, false)?.adverse : isWanted(outcome, row.label)) &&
      isWanted(decidedBy, row.decidedBy) &&
      isWanted(filter.by, row.decider) &&
      (!overruling || overrulingsOf(row, category).some((each) => overrulingName(each.kind) === overruling)) &&
      isWanted(policy, row.policy) &&
      !(filter.matured && row.young) &&
      (!kind || (kind === 'run') === (row.kind === 'run')) &&
      (!group || groupOf(group.fact) === group.value),
  );
}

/** Whether a row that was read from its record passes the filter, flags included. */
export function rowPasses(runtime: Runtime, row: Row, filter: ListFilter): boolean {
  const { at, request, outcome, policyVersion, groups, facts } = withPresumedOutcome(runtime, row);
  const category = runtime.category(row.category);
  const filtered: Filtered = {
    kind: request === undefined ? 'case' : 'run',
    ...decisionSteps(row),
    label: outcome?.label && normalizeWord(outcome.label),
    policy: policyVersion,
    groups,
    facts,
    young: category.matures && Date.parse(at) > maturedUntil(category, runtime.now()),
  };
  return fits(row, filter) && passes(category, filtered, filter);
}
