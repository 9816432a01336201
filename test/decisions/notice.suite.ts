import { createHindsight } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { create } from '../databases/current.js';

const category = 'credit';
const CASE = { category, caseId: 'A-77' };
const OWN = 'Income of 18,500 is too low for the payments';
const FORMATS = ['markdown', 'text', 'html'];

function lender(settings = {}) {
  const hindsight = createHindsight({
    store: create().open(),
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], links: ['device'], ...settings } },
  });
  onTestFinished(hindsight.close);
  const decide = (answer, facts = {}) =>
    hindsight.run(
      {
        ...CASE,
        subjectId: 'bob',
        request: 'Car loan for Bob Stone',
        facts: { income: 18500, device: 'd9', ...facts },
      },
      async () => ({ response: 'Private musings', confidenceScore: 0.93, ...answer }),
    );
  return { hindsight, decide };
}

it('keeps the reasons of the case itself, and none that quotes what the model was shown', async () => {
  const { hindsight, decide } = lender();
  await hindsight.retain({
    category,
    id: 'older_one',
    subjectId: 'cust4411',
    text: 'Car loan for Maria Lopez of Tromsø',
    facts: { income: 19250, device: 'd9', employer: 'Acme' },
    outcome: { label: 'defaulted' },
  });
  const kept = [
    OWN,
    'Bob Stone has 2 missed payments',
    'Debts take 48% of income',
    'A-77 lacks a payslip',
    'Large Loan Amount',
  ];
  const leaks = [
    'Just as older_one did, it may fail',
    'Maria Lopez did not repay',
    'Like Maria Lopez, may not repay',
    'A loan in Tromsø went wrong',
    'An income of 19,250 was not enough',
    'Related to cust4411',
    'See L-1042',
    'It went wrong at Acme',
    'Compare run 17',
    'Similar applicants defaulted',
    'The device was used for a loan that defaulted',
    'A 62% risk of default',
    'The probability of default is 0.62',
    'Risk is about 62%',
  ];
  const { memories } = await decide({ decision: 'decline', reasons: [...leaks, ...kept] });
  expect(memories).toHaveLength(1);
  const text = await hindsight.notice({ ...CASE, format: 'text' });
  expect(text.match(/(?<=^- ).*/gm)).toEqual(kept);
  expect(text).toContain('Decision: decline');
  expect(text).not.toMatch(/musings|0\.93|model/);
  await hindsight.forget({ subjectId: 'cust4411' });
  const later = await hindsight.notice(CASE);
  expect(later).toContain(OWN);
  expect(later).not.toMatch(/Maria|Tromsø/);
});

it("states a person's decision, without their name or what they overruled", async () => {
  const { hindsight, decide } = lender();
  const { runId } = await decide({ decision: 'approve', reasons: ['Steady work'] });
  await hindsight.override({ ...CASE, decision: 'decline', reasons: [OWN, 'A. Smith rang them'], by: 'a.smith' });
  for (const format of FORMATS) {
    const notice = await hindsight.notice({ category, runId, format });
    expect(notice).toContain(OWN);
    expect(notice).not.toMatch(/smith|approve|Steady/i);
  }
});

it("takes a rule's reason as it is", async () => {
  const reason = 'We do not lend to applicants with a bankruptcy';
  const { hindsight, decide } = lender({
    rules: [{ id: 'r-bankrupt', when: () => true, decision: 'decline', reason }],
  });
  await decide({});
  expect(await hindsight.notice(CASE)).toContain(`- ${reason}`);
  expect(await hindsight.notice(CASE)).not.toContain('r-bankrupt');
});

it.each([
  [{ decision: 'refer', reasons: [OWN] }, /only referred/],
  [{}, /no decision/],
  [{ decision: 'perhaps', reasons: [OWN] }, /what the decision "perhaps" means/],
  [{ decision: 'decline' }, /no reason.*override/],
  [{ decision: 'decline', reasons: ['High risk', 'Similar applicants defaulted'] }, /no reason/],
  [{ decision: 'decline', reasons: [OWN, 'The applicant is pregnant'] }, /excluded attribute/],
])('gives no notice for %j', async (answer, message) => {
  const { hindsight, decide } = lender();
  await decide(answer);
  await expect(hindsight.notice(CASE)).rejects.toThrow(message);
});

it('has none for another tenant or an erased person, even under retention', async () => {
  const { hindsight, decide } = lender({ retainForDays: 700 });
  await decide({ decision: 'decline', reasons: [OWN] });
  await expect(hindsight.notice({ ...CASE, tenantId: 'south' })).rejects.toMatchObject({ code: 'not_found' });
  await expect(hindsight.notice({ ...CASE, format: 'pdf' })).rejects.toMatchObject({ code: 'invalid_argument' });
  await hindsight.forget({ subjectId: 'bob' });
  await expect(hindsight.notice(CASE)).rejects.toMatchObject({ code: 'not_found' });
});

it("uses the lender's wording, and keeps reasons as text", async () => {
  const { hindsight, decide } = lender({
    notice: ({ caseId, adverse, reasons }) => [`Søknad ${caseId}`, adverse ? 'Avslag & grunner:' : 'Ja', reasons],
  });
  await decide({ decision: 'decline', reasons: ['<b>Income</b> [x](y)', '# Debts\n\nare large', '1. Arrears'] });
  expect(await hindsight.notice(CASE)).toBe(
    '# Søknad A-77\n\nAvslag \\& grunner:\n\n- \\<b\\>Income\\</b\\> \\[x\\](y)\n- \\# Debts are large\n- 1\\. Arrears\n',
  );
  const html = await hindsight.notice({ ...CASE, format: 'html' });
  expect(html).toContain('<li>&#60;b&#62;Income&#60;/b&#62; [x](y)</li>');
});

it('refuses a wording that returns no list', async () => {
  const { hindsight, decide } = lender({ notice: () => 'Dear applicant' });
  await decide({ decision: 'approve' });
  await expect(hindsight.notice(CASE)).rejects.toThrow(/an array of a title/);
});

it("checks a model's reasons as a model's, however often a rule repeats them", async () => {
  const when = ({ previous }) => previous?.decision === 'decline';
  const repeat = { id: 'repeat', when, decision: 'decline', reason: ({ previous }) => previous.reasons };
  const { hindsight, decide } = lender({ rules: [repeat] });
  await decide({ decision: 'decline', reasons: [OWN, 'Similar applicants defaulted', 'Bob Stone is in arrears'] });
  for (const caseId of ['B-1', 'B-2']) {
    await hindsight.run(
      { category, caseId, request: 'Car loan', facts: { income: 18500, device: 'd9' } },
      async () => '',
    );
    const notice = await hindsight.notice({ category, caseId, format: 'text' });
    expect(notice).toContain(OWN);
    expect(notice).not.toMatch(/Similar|Bob/);
  }
});
