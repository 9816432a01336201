import type { Link, Risk } from '../core/domain/assessment.js';
import { firstDecision } from '../core/domain/decision.js';
import type { Explanation } from './explain.js';

/** A part of an explanation, in no markup. A table's first row is its head. */
export type Section = { title: string } & ({ fields: string[][] } | { table: string[][] } | { text: string });

function shown(value: unknown): string {
  if (value === undefined || value === null) return '';
  if (Array.isArray(value)) return value.map(shown).join('; ');
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

function fields(title: string, values: Record<string, unknown> = {}): Section[] {
  const rows = Object.entries(values)
    .map(([name, value]) => [name, shown(value)])
    .filter(([, value]) => value !== '');
  return rows.length > 0 ? [{ title, fields: rows }] : [];
}

function table(title: string, head: string[], rows: unknown[][]): Section[] {
  return rows.length > 0 ? [{ title, table: [head, ...rows.map((row) => row.map(shown))] }] : [];
}

function text(title: string, value: string | undefined): Section[] {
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

function learnedIn({ learned: { risk, links, ...rest } = {}, lessons }: Explanation): Section[] {
  const [estimate, linked = []] = [risk as Risk | undefined, links as Link[] | undefined];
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
    ...table(
      'Factors of the risk',
      ['Fact', 'Value', 'Multiplies the odds by'],
      estimate?.factors.map(({ fact, value, effect }) => [fact, value, Math.exp(effect).toFixed(2)]) ?? [],
    ),
    ...table(
      'Links, as they stood then',
      ['Link', 'Earlier cases', 'Last hour / day / week / month', 'Usual amount', 'Ended badly', 'Seen with'],
      linked.map(({ fact, value, total, cases, usualAmount, adverse, known, others }) => [
        `${fact}=${value}`,
        total,
        [cases.hour, cases.day, cases.week, cases.month].join(' / '),
        usualAmount?.toFixed(2),
        `${adverse} of ${known}`,
        others.map((each) => `${each.count} × ${each.fact}, ${each.adverseElsewhere} bad elsewhere`),
      ]),
    ),
    ...fields('Learned state', { ...rest, lessons }),
  ];
}

/** What an auditor reads, in the order of their questions. Parts with nothing in them are left out. */
export function sectionsOf(run: Explanation): Section[] {
  const listed = (values: object): string =>
    Object.entries(values)
      .map(([name, value]) => `${name} ${Number(Number(value).toFixed(2))}`)
      .join(', ');
  return [
    ...table(
      "Final decision: a person's, which replaces the run's own below",
      ['Time', 'Decision', 'By', 'Reasons', 'Stands'],
      run.overrides.map(({ at, decision, by, reasons }, i, all) => [
        at,
        decision,
        by,
        reasons,
        i === all.length - 1 ? 'yes' : 'corrected',
      ]),
    ),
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
    ...table(
      'Rules and triage',
      ['Step', 'Found', 'Decision', 'Note'],
      run.trace?.map(({ step, id, after, found, decision, note }) => [
        step === 'rule' ? `rule "${id}"${after ? ', after the answer' : ''}` : step,
        found,
        decision,
        note,
      ]) ?? [],
    ),
    ...table(
      'Answer that a rule replaced',
      ['By', 'Decision', 'Reasons'],
      run.overruled?.map(({ decidedBy, decision, reasons }) => [`the ${decidedBy}`, decision, reasons]) ?? [],
    ),
    ...table(
      `Earlier turns and tools${run.turnsLeftOut ? ` (${run.turnsLeftOut} older ones left out)` : ''}`,
      ['From', 'Text'],
      run.turns?.map(({ role, text }) => [role, text]) ?? [],
    ),
    ...text('Request', run.request),
    ...fields('Facts', run.facts),
    ...text('Response', run.response),
    ...table(
      'Reflection',
      ['Issue', 'Finding'],
      run.reflection?.issues.map(({ code, message }) => [code, message]) ?? [],
    ),
    ...table(
      'Outcomes and reviews',
      ['Known', 'Recorded', 'Outcome', 'Correct', 'By', 'Reason'],
      run.outcomes.map(({ at, recordedAt, label, correct, withdrawn, by, reason }) => [
        at,
        recordedAt,
        withdrawn?.includes('label') ? '(withdrawn)' : label,
        withdrawn?.includes('correct') ? '(withdrawn)' : correct,
        by,
        reason,
      ]),
    ),
    ...text(contextTitle(run), run.context || '(none)'),
    ...table(
      'Recalled',
      ['Memory', 'Score', 'Signals'],
      run.memories.map(({ id, score, signals }) => [id, score.toFixed(3), listed(signals)]),
    ),
    ...learnedIn(run),
    ...table(
      'Model calls',
      ['Model', 'Taken', 'Given the context', 'ms', 'Tokens', 'USD', 'Escalated for'],
      run.calls.map((call) => [
        call.model,
        call.success,
        call.briefed,
        call.latencyMs?.toFixed(0),
        listed(call.tokens ?? {}),
        call.cost?.toFixed(6),
        call.escalation,
      ]),
    ),
    ...table(
      'Degraded',
      ['Part', 'Reason'],
      run.degraded.map(({ part, reason }) => [part, reason]),
    ),
    ...table(
      'Attempts',
      ['Attempt', 'Time', 'Decision', 'Error'],
      run.attempts.length > 1
        ? run.attempts.map(({ at, decision, error }, i) => [
            i + 1 === run.attempt ? `${i + 1} (shown)` : i + 1,
            at,
            decision,
            error,
          ])
        : [],
    ),
    ...fields('Metadata', run.metadata),
  ];
}
