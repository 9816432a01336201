import { describe, expect, it } from 'vitest';
import { isIdentifier } from '../../src/core/domain/identifiers.js';
import { forbiddenMentions, isProtectedAttribute } from '../../src/core/domain/protected-attributes.js';
import { screenFacts } from '../../src/evidence/risk/model/screening.js';
import { seeded } from './book.js';

/** A book in which every fifth case ends badly, screened for its one fact. */
function screen(factOf, { size = 600, name = 'x', live = (_) => false, settings = {} } = {}) {
  const random = seeded(11);
  const cases = Array.from({ length: size }, (_, i) => {
    const adverse = i % 5 === 0;
    return { facts: { [name]: factOf(adverse, random(), i) }, adverse, live: live(i) };
  });
  return screenFacts(cases, settings)[0];
}

describe('screening', () => {
  it.each([
    ['an amount written off', (bad, r) => (bad ? 100 + r * 900 : 0)],
    ['recoveries on some defaults', (bad, r) => (bad && r < 0.4 ? r * 900 : 0)],
    ['a column that only some defaults have', (bad, r) => (bad && r < 0.5 ? ['died', 'fled'][Number(r < 0.2)] : null)],
    ['a date that only good cases have', (bad, r) => (bad ? '' : `2024-03-${10 + Math.floor(r * 18)}`)],
    ['a status in words', (bad, r) => (bad ? ['in collections', 'sold'] : ['closed', 'settled'])[Number(r < 0.5)]],
    ['a code whose middle values are bad', (bad, r) => (bad ? 50 + r : r < 0.5 ? r : 100 + r)],
  ])('takes %s for a leak', (_, factOf) => {
    expect(screen(factOf).leftOut.kind).toBe('leak');
    expect(screen(factOf, { settings: { allowFacts: ['X'] } }).leftOut).toBeUndefined();
    expect(screen(factOf, { settings: { amountFact: 'x' } }).leftOut).toBeUndefined();
    expect(screen(factOf, { settings: { links: ['x'] } }).leftOut).toBeUndefined();
  });

  it.each([
    ['a score with an AUC of 0.88', (bad, r) => r + (bad ? 0.51 : 0)],
    ['an amount that is always fraud above a level', (bad, r) => (bad && r < 0.4 ? 300 + r * 900 : 1 + r * 200)],
    ['a warning flag that only some adverse cases have', (bad, r) => bad && r < 0.3],
    ['a rare count', (_, r) => (r < 0.02 ? Math.ceil(r * 500) : 0)],
  ])('keeps %s', (_, factOf) => expect(screen(factOf).leftOut).toBeUndefined());

  it('does not take the luck of a small book for a leak', () => {
    expect(screen((bad, r) => r + Number(bad), { size: 30 })).toMatchObject({ auc: 1 });
    expect(screen((bad, r) => r + Number(bad), { size: 30 }).leftOut).toBeUndefined();
  });

  it('finds that texts which all differ predict nothing, and counts what is missing', () => {
    expect(screen((_, r) => `word ${r}`)).toEqual({ fact: 'x', type: 'text', missing: 0, auc: 0.5 });
    expect(screen((_, r, i) => (i % 4 === 0 ? 'n/a' : r))).toMatchObject({ type: 'number', missing: 0.25 });
  });

  it('knows a row number, and a running id in a file that is sorted by outcome', () => {
    expect(screen((_, __, i) => i).leftOut.kind).toBe('row number');
    expect(screen((_, __, i) => i * 7 + 3, { name: 'column_1' }).leftOut.kind).toBe('row number');
    expect(screen((bad, _, i) => 5000 + (bad ? i / 5 : 120 + i)).leftOut.kind).toBe('row number');
  });

  it('lets live cases vouch for a fact only if it predicts as well in those', () => {
    const live = (i) => i >= 300;
    expect(screen((bad, r) => r + Number(bad), { live }).leftOut).toBeUndefined();
    expect(screen((bad, r, i) => r + Number(bad && !live(i)), { live }).leftOut.kind).toBe('leak');
  });
});

describe('names', () => {
  it.each(
    `sex SEX gender applicant_age applicantAge CODE_GENDER applicant.sex DAYS_BIRTH date-of-birth DATEOFBIRTH dob age_years
    person_age ageGroup account_holder_age age_at_loan_start is_female derived_race applicant_ethnicity_1 religion
    MaritalStatus NAME_FAMILY_STATUS marriage nationality has_disability skin_color foreign_worker sex_and_status`.split(
      /\s+/,
    ),
  )('%s is protected', (name) => expect(isProtectedAttribute(name)).toBe(true));

  it.each(
    `account_age_days accountAgeDays vehicle_age vehicle.age OWN_CAR_AGE age_of_oldest_account credit_history_age average
    mortgage trace_id agent wage usage grace_period essex foreign_transaction card_disabled colour`.split(/\s+/),
  )('%s is not', (name) => expect(isProtectedAttribute(name)).toBe(false));

  it('tells a person from a thing in an answer', () => {
    expect(forbiddenMentions('The applicant is 71 years old, and divorced.', [], [])).toEqual([
      'age',
      'marital status',
    ]);
    expect(forbiddenMentions('The applicant is 17 years old.', [], ['applicant_age'])).toEqual([]);
    expect(forbiddenMentions('The car is 12 years old, and the card is disabled.', [], [])).toEqual([]);
  });

  it.each([
    ['name', 'Ann Example', true],
    ['contact', 'ann@example.com', true],
    ['x', '+44 20 7946 0000', true],
    ['x', '12 Mill Road, Leeds', true],
    ['card', 'C-1042', true],
    ['loan_id', 48213, true],
    ['card', 'visa', false],
    ['telephone', 'yes', false],
    ['years_at_address', 3, false],
    ['product_name', 'Gold', false],
    ['product_id', 2, false],
    ['income', 48213, false],
    ['opened', '2024-05-01', false],
  ])('%s=%s is an identifier: %s', (name, value, is) => expect(isIdentifier(name, value)).toBe(is));
});
