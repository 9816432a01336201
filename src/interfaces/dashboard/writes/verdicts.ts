import { html } from 'hono/html';
import type { Row } from '../../../analysis/reports/memories.js';
import { currentOutcome } from '../../../core/domain/outcome.js';
import { checkLabel } from '../../../core/domain/vocabulary.js';
import { HindsightError, hasCode } from '../../../core/errors.js';
import { checkId } from '../../../core/input/arguments.js';
import { attachOutcome, type OutcomeReport } from '../../../memory/learning/outcomes.js';
import { caseLink } from '../cases.js';
import { banner, type Content, card, note, outcome, time } from '../parts.js';
import { review } from '../views/review.js';
import { Visit } from '../visit.js';
import { authorOf, type Form, listIn, type Reply, refusal, short } from './form.js';
import { current, MOST_AT_ONCE, placeOf, receiptOf, type Seen, seenIn } from './receipts.js';
import { verdictForm } from './verdict-form.js';

interface Entered extends Seen {
  typed: Form;
}

/** A case's page posts one case, which its address names. The review queue posts every card. */
function enteredIn({ params }: Visit, form: Form): Entered[] {
  const entered = (seen: Seen, suffix: string): Entered => ({
    ...seen,
    state: form[`seen${suffix}`],
    typed: { correct: form[`correct${suffix}`], label: form[`label${suffix}`], reason: form[`reason${suffix}`] },
  });
  if (params.id !== undefined)
    return [entered({ category: checkId('The category', params.of), id: params.id, userId: params.user }, '')];
  const cards = Object.keys(form).filter((name) => name.startsWith('case-'));
  return cards.slice(0, MOST_AT_ONCE).flatMap((name) => {
    const seen = seenIn(listIn(form[name]));
    return seen ? entered(seen, name.slice('case'.length)) : [];
  });
}

async function record(
  visit: Visit,
  seen: Seen,
  told: Omit<OutcomeReport, 'category'>,
): Promise<Seen & { stored: string }> {
  const { category, id, userId } = seen;
  try {
    const { stored } = await attachOutcome(visit.runtime, {
      tenantId: visit.tenantId,
      category,
      userId,
      id,
      ...told,
    });
    return { category, id, userId, stored, state: (await current(visit, seen))?.state };
  } catch (cause) {
    if (hasCode(cause, 'not_found'))
      throw new HindsightError('not_found', 'This case is not in the store. It may have been erased.');
    throw hasCode(cause, 'limit_exceeded')
      ? refusal('The reason is too long, or the case has too many verdicts.')
      : cause;
  }
}

function onward(visit: Visit, done: (Seen & { stored: string })[], saved = done.at(-1)?.stored): string {
  const receipt = { saved, done: receiptOf(done) };
  if (visit.params.from === '/decision' && done[0]) return visit.caseLink(done[0], receipt);
  return visit.link('/review', { ...placeOf(visit), ...receipt });
}

function changedSince(visit: Visit, row: Row, typed: Form): Content {
  const { outcome: first } = row;
  const said = first
    ? html`${first.by ?? 'Someone'} recorded ${outcome(first)} on ${time(first.at)}, after you opened this case.`
    : 'This case changed after you opened it. Look at it again.';
  return card('Your verdict is not recorded yet', [
    banner('warn', [caseLink(visit, row), ': ', said]),
    first?.reason && note(`Their reason: ${first.reason}`),
    first && verdictForm(visit, row, typed, 'Replace it with mine'),
  ]);
}

export async function recordVerdicts(visit: Visit, form: Form): Promise<Reply> {
  const cards = enteredIn(visit, form);
  const judged = cards.filter(({ typed }) => typed.correct === 'true' || typed.correct === 'false');
  const isQueue = visit.params.id === undefined && cards.length > 0;
  if (judged.length === 0 && !isQueue) throw refusal('Say whether the decision was right or wrong.');
  const by = authorOf(visit, form);
  // Every label is checked before any is recorded. One that stands already is not recorded again.
  for (const { typed, ...seen } of judged) {
    const label = short('What happened', typed.label);
    if (label !== undefined && label !== (await current(visit, seen))?.outcome?.label)
      checkLabel(visit.site.runtime.category(seen.category), label);
  }
  const done: (Seen & { stored: string })[] = [];
  const waiting: Content[] = [];
  for (const { typed, ...seen } of judged) {
    const [row, correct] = [await current(visit, seen), typed.correct === 'true'];
    const isRepeat = row?.outcome?.correct === correct && row.outcome.by === by && row.outcome.label === typed.label;
    if (row && seen.state !== undefined && seen.state !== row.state) {
      if (isRepeat) done.push({ ...seen, state: row.state, stored: 'repeated' });
      else waiting.push(changedSince(visit, row, { ...typed, by }));
      continue;
    }
    const withdraws = seen.state !== undefined && row?.outcome?.label !== undefined;
    done.push(
      await record(visit, seen, {
        correct,
        label:
          typed.label === row?.outcome?.label && !row?.outcome?.presumed
            ? undefined
            : (typed.label ?? (withdraws ? null : undefined)),
        reason: typed.reason,
        by,
      }),
    );
  }
  const hasDrafts = cards.some((each) => !judged.includes(each) && (each.typed.label ?? each.typed.reason));
  if (waiting.length === 0 && !hasDrafts && done.length > 0) return onward(visit, done);
  if (!isQueue) return { status: 409, page: { title: 'This case has changed', body: waiting } };
  // A redirect would lose what was typed on the other cards.
  const params = { ...visit.params, saved: done.at(-1)?.stored, done: receiptOf(done) };
  const queue = new Visit(visit.site, visit.base, '/review', params, { ...visit.fixed, name: by });
  await queue.readNames();
  const page = await review(queue, form);
  const unchosen = judged.length === 0 && banner('warn', 'Nothing was recorded. Choose Right or Wrong on a card.');
  return {
    status: waiting.length > 0 ? 409 : 200,
    visit: queue,
    page: { ...page, body: [unchosen, waiting, page.body] },
  };
}

/** Puts back what stood before a case's latest outcome. The trail keeps both. */
export async function undoVerdict(visit: Visit, form: Form): Promise<Reply> {
  const [by, seen] = [authorOf(visit, form), seenIn(listIn(form.case)[0])];
  const row = seen && (await current(visit, seen));
  if (!seen || !row?.told.length) throw refusal('There is no verdict to take back.');
  if (row.state !== seen.state) throw refusal('The case has changed since that verdict. Open it, and see what stands.');
  const before = currentOutcome(row.told.slice(0, -1));
  const label =
    before?.label !== undefined && before.label === row.outcome?.label ? undefined : (before?.label ?? null);
  const restored = { correct: before?.correct ?? null, label, reason: before?.reason, by };
  return onward(visit, [await record(visit, seen, restored)], 'undone');
}
