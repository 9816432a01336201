import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import { currentOutcome, type ReportedOutcome } from '../../../core/domain/outcome.js';
import { hasCode } from '../../../core/errors.js';
import { attachOutcome, type OutcomeReport } from '../../../memory/learning/outcomes.js';
import { outcome, time } from '../format.js';
import { refusal } from '../forms.js';
import type { Content } from '../parts.js';
import type { Visit } from '../visit.js';
import { button, type Card, clear, conflict, hasDraft, type Seen, VERDICT_FIELDS } from './cards.js';
import { currentCase, type Done, doneWith, gone } from './receipts.js';

async function record(
  visit: Visit,
  seen: Seen,
  told: Omit<OutcomeReport, 'category'> & Pick<ReportedOutcome, 'restoredBy'>,
): Promise<Done> {
  const { category, id, userId } = seen;
  const report = { tenantId: visit.tenantId, category, userId, id, ...told };
  const { stored } = await attachOutcome(visit.site.runtime, report).catch((cause: unknown): never => {
    if (hasCode(cause, 'not_found')) throw gone();
    throw hasCode(cause, 'limit_exceeded')
      ? refusal('The reason is too long, or the case has too many verdicts. About 200 words fit.')
      : cause;
  });
  return doneWith(visit, seen, stored);
}

function changedSince(card: Card, { outcome: first, state }: Row): Content {
  const said = first
    ? html`${first.by ?? 'Someone'} recorded ${outcome(first)} on ${time(first.at)}, after you opened this case.`
    : 'This case changed after you opened it. Look at it again.';
  const replace = button(first ? 'Replace it with mine' : 'Record mine', ['replace', card.suffix, '', state]);
  const reason = first?.reason && `Their reason: ${first.reason}`;
  return conflict(card, ['Your verdict is not recorded yet. ', said], reason, replace);
}

/** Undefined where the card is only a draft, or gets a problem. `seen` is the state that the person has agreed to. */
export async function recordVerdict(
  visit: Visit,
  card: Card,
  by: string,
  seen = card.state,
): Promise<Done | undefined> {
  const { typed } = card;
  if (!hasDraft(card, VERDICT_FIELDS)) return undefined;
  const row = await currentCase(visit, card);
  const standing = row?.outcome;
  // What a person has said in another tab is theirs to correct.
  const isOwn =
    standing?.by === by && !row?.told.at(-1)?.restoredBy && seen?.split('.')[0] === row?.state?.split('.')[0];
  const isStale = row !== undefined && seen !== undefined && seen !== row.state && !isOwn;
  const label = typed.label ?? (typed.withdraw ? null : undefined);
  // A reason alone corrects that of the current verdict.
  const restated = label === undefined && !isStale ? standing?.correct : undefined;
  const correct = typed.correct === undefined ? restated : typed.correct === 'true';
  if (correct === undefined && label === undefined) return undefined;
  if (isStale) {
    card.problem = changedSince(card, row);
    return undefined;
  }
  // Recorded again, a label would seem to have become known only now.
  const isKnown = label === standing?.label && correct !== undefined;
  const isRepeat = isKnown && isOwn && correct === standing.correct && typed.reason === standing.reason;
  const done = isRepeat
    ? await doneWith(visit, card, 'repeated')
    : await record(visit, card, { correct, label: isKnown ? undefined : label, reason: typed.reason, by });
  clear(card, VERDICT_FIELDS);
  return done;
}

/** Restores a case's previous outcome, under its original author. The trail keeps both. */
export async function undoVerdict(visit: Visit, seen: Seen, by: string): Promise<Done> {
  const row = await currentCase(visit, seen);
  if (!row?.told.length) throw refusal('There is no verdict to take back.');
  if (row.state !== seen.state) throw refusal('The case has changed since that verdict. Open it, and see what stands.');
  const before = currentOutcome(row.told.slice(0, -1));
  const label =
    before?.label !== undefined && before.label === row.outcome?.label ? undefined : (before?.label ?? null);
  const who = before ? { by: before.by, restoredBy: by } : { by };
  const done = await record(visit, seen, { correct: before?.correct ?? null, label, reason: before?.reason, ...who });
  return done.saved === 'primary' ? { ...done, saved: 'undone' } : done;
}
