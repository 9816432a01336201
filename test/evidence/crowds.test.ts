import { expect, it } from 'vitest';
import { category, site } from '../audit/site.js';
import { memoryDatabase } from '../databases/memory.js';
import { loans, seeded } from './book.js';

async function fitted(change) {
  const { database, start } = site(memoryDatabase(), { categories: { credit: { adverseOutcomes: ['defaulted'] } } });
  const hindsight = start();
  const book = loans(400).map((loan, i) => change({ ...loan, category, subjectId: `s${i}` }, i));
  await hindsight.retainMany(book);
  const riskOf = async (more = {}) =>
    (await hindsight.assess({ category, facts: { ...book[50].facts, ...more } })).risk;
  await riskOf();
  const { body } = (await database.records()).find(({ type }) => type === 'estimate');
  return { book, riskOf, body, fit: JSON.parse(body) };
}

it('stores no value, name or bin of one person, however many cases they have', async () => {
  const email = 'quill@example.com';
  const theirs = { purpose: 'marina', amount: 987_654_321, debt: -4321, quillsBoat: 7, quillsEmail: email, email };
  const { body, fit } = await fitted((loan, i) => {
    const facts = { ...loan.facts, tags: ['plain'], email: `p${i}@example.com` };
    if (i === 20) facts.region = null;
    if (i >= 12) return { ...loan, facts };
    return { ...loan, subjectId: [`partner${i}`, 'quill'], facts: { ...facts, ...theirs, tags: ['yacht'] } };
  });
  expect(body).toContain('school');
  expect(body).not.toMatch(/marina|yacht|quill|987654321|-4321/i);
  expect(fit.ignored).toEqual([]);
  const term = (name) => fit.model.terms.find((each) => each.name === name);
  expect(Math.max(...term('amount').range, ...term('amount').edges)).toBeLessThanOrEqual(10_000);
  expect([term('region').cases[0], term('purpose').cases.at(-1)]).toEqual([0, 0]);
  expect(fit.model.terms.flatMap(({ cases }) => cases).filter((count) => count > 0 && count < 5)).toEqual([]);
});

it("has no edge or end that is somebody's amount, and still knows what is unusual", async () => {
  const random = seeded(5);
  const { book, fit, riskOf } = await fitted((loan) => ({
    ...loan,
    facts: { ...loan.facts, amount: loan.facts.amount + random() },
  }));
  const { edges, range, smallest } = fit.model.terms.find(({ name }) => name === 'amount');
  expect(edges.length).toBeGreaterThan(20);
  expect(book.filter(({ facts }) => [...edges, ...range, smallest].includes(facts.amount))).toEqual([]);
  for (const amount of [1000, 10_001]) expect((await riskOf({ amount })).unusual).toEqual([]);
  for (const amount of [100, 15_000]) expect((await riskOf({ amount })).unusual).toEqual(['amount']);
});
