import type { Link, Risk } from '../core/domain/assessment.js';
import { firstDecision } from '../core/domain/decision.js';
import type { Explanation } from './explain.js';

/** A part of an explanation, in no markup. A table's first row is its head. */
export type DocumentSection = { title: string } & ({ fields: string[][] } | { table: string[][] } | { text: string });

function shown(value: unknown): string {
  if (value === undefined || value === null) return '';
  if (Array.isArray(value)) return value.map(shown).join('; ');
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

function fields(title: string, values: Record<string, unknown> = {}): DocumentSection[] {
  const rows = Object.entries(values)
    .map(([name, value]) => [name, shown(value)])
    .filter(([, value]) => value !== '');
  return rows.length > 0 ? [{ title, fields: rows }] : [];
}

/** Each column is a field of the items, or is worked out from them. */
function table<Item>(
  title: string,
  items: readonly Item[] | undefined,
  columns: Record<string, keyof Item | ((item: Item, i: number) => unknown)>,
): DocumentSection[] {
  const row = (item: Item, i: number): string[] =>
    Object.values(columns).map((column) => shown(typeof column === 'function' ? column(item, i) : item[column]));
  return items?.length ? [{ title, table: [Object.keys(columns), ...items.map(row)] }] : [];
}

function text(title: string, value: string | undefined): DocumentSection[] {
  return value ? [{ title, text: value }] : [];
}

function contextTitle(run: Explanation): string {
  const { shadow, heldOut, gaps } = run;
  const withheld = shadow
    ? `Context, recorded ${heldOut ? 'for a held-out case' : 'in shadow'} and not given to the model`
    : 'Context, recorded though no model was called';
  const title = shadow || firstDecision(run).decidedBy !== 'model' ? withheld : 'Context given to the model';
  return gaps > 0 ? `${title} (erased parts: ${gaps})` : title;
}

function evidenceSections({ learned: { risk, links, ...rest } = {}, lessons }: Explanation): DocumentSection[] {
  const estimate = risk as Risk | undefined;
  const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
  return [
    ...fields(
      'Risk estimate',
      estimate && {
        Probability: percent(estimate.probability),
        Overall: `${percent(estimate.overall)} of ${estimate.cases} cases`,
        'Odds before any factor': Math.exp(estimate.baseline).toPrecision(3),
        'AUC on unseen cases': estimate.auc.toFixed(2),
        Reasons: estimate.reasons,
        'Unlike the history in': estimate.unusual,
        Version: estimate.version,
      },
    ),
    ...table('Factors of the risk', estimate?.factors, {
      Fact: 'fact',
      Value: 'value',
      'Multiplies the odds by': ({ effect }) => Math.exp(effect).toFixed(2),
    }),
    ...table('Links, as they stood then', links as Link[] | undefined, {
      Link: ({ fact, value }) => `${fact}=${value}`,
      'Earlier cases': 'total',
      'Last hour / day / week / month': ({ cases }) => [cases.hour, cases.day, cases.week, cases.month].join(' / '),
      'Usual amount': ({ usualAmount }) => usualAmount?.toFixed(2),
      'Ended badly': ({ adverse, known }) => `${adverse} of ${known}`,
      'Seen with': ({ others }) =>
        others.map((each) => `${each.count} × ${each.fact}, ${each.adverseElsewhere} bad elsewhere`),
    }),
    ...fields('Learned state', { ...rest, lessons }),
  ];
}

/** What an auditor reads, in the order of their questions. Parts with nothing in them are left out. */
export function explanationSections(run: Explanation): DocumentSection[] {
  const listed = (values: object): string =>
    Object.entries(values)
      .map(([name, value]) => `${name} ${Number(Number(value).toFixed(2))}`)
      .join(', ');
  const leftOut = run.turnsLeftOut ? ` (${run.turnsLeftOut} older ones left out)` : '';
  return [
    ...table("Final decision: a person's, which replaces the run's own below", run.overrides, {
      Time: 'at',
      Decision: 'decision',
      By: 'by',
      Reasons: 'reasons',
      Stands: (each) => (each === run.overrides.at(-1) ? 'yes' : 'corrected'),
    }),
    ...fields('Decision', {
      Decision: run.decision,
      Reasons: run.reasons,
      'Decided by': run.decidedBy === 'rule' ? `the rule "${run.by}"` : run.decidedBy && `the ${run.decidedBy}`,
      Confidence: run.confidenceScore,
      'Failed with': run.error,
      Time: run.at,
      'Time of the case': run.caseAt,
      Record: run.verified
        ? 'Matches its seal'
        : `DOES NOT VERIFY. ${shown(run.problems.map(({ message }) => message))}`,
      Held: run.held ? 'Erasure was asked for, and waits for a retention period or a legal hold' : undefined,
      Tenant: run.tenantId,
      Category: run.category,
      Case: run.caseId,
      Subject: run.subjectId,
      User: run.userId,
      'Policy version': run.policyVersion,
      Trace: run.traceId,
    }),
    ...table('Rules and triage', run.trace, {
      Step: ({ step, id, after }) => (step === 'rule' ? `rule "${id}"${after ? ', after the answer' : ''}` : step),
      Found: 'found',
      Decision: 'decision',
      Note: 'note',
    }),
    ...table('Answer that a rule replaced', run.overruled, {
      By: ({ decidedBy }) => `the ${decidedBy}`,
      Decision: 'decision',
      Reasons: 'reasons',
    }),
    ...table(`Earlier turns and tools${leftOut}`, run.turns, { From: 'role', Text: 'text' }),
    ...text('Request', run.request),
    ...fields('Facts', run.facts),
    ...text('Response', run.response),
    ...table('Reflection', run.reflection?.issues, { Issue: 'code', Finding: 'message' }),
    ...table('Outcomes and reviews', run.outcomes, {
      Known: 'at',
      Recorded: 'recordedAt',
      Outcome: ({ withdrawn, label }) => (withdrawn?.includes('label') ? '(withdrawn)' : label),
      Correct: ({ withdrawn, correct }) => (withdrawn?.includes('correct') ? '(withdrawn)' : correct),
      By: 'by',
      Reason: 'reason',
    }),
    ...text(contextTitle(run), run.context || '(none)'),
    ...table('Recalled', run.memories, {
      Memory: 'id',
      Score: ({ score }) => score.toFixed(3),
      Signals: ({ signals }) => listed(signals),
    }),
    ...evidenceSections(run),
    ...table('Model calls', run.calls, {
      Model: 'model',
      Taken: 'success',
      'Given the context': 'briefed',
      ms: ({ latencyMs }) => latencyMs?.toFixed(0),
      Tokens: ({ tokens = {} }) => listed(tokens),
      USD: ({ cost }) => cost?.toFixed(6),
      'Escalated for': 'escalation',
    }),
    ...table('Degraded', run.degraded, { Part: 'part', Reason: 'reason' }),
    ...table('Attempts', run.attempts.length > 1 ? run.attempts : [], {
      Attempt: (_, i) => (i + 1 === run.attempt ? `${i + 1} (shown)` : i + 1),
      Time: 'at',
      Decision: 'decision',
      Error: 'error',
    }),
    ...fields('Metadata', run.metadata),
  ];
}
