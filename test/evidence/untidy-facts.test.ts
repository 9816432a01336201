import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { workspace } from '../cli/set-up.js';
import { category, learner, times } from '../learning/set-up.js';
import { DAY, seeded } from './book.js';

const TODAY = Date.UTC(2025, 2, 4);
const ended = (facts, bad) => ({ facts, outcome: { label: bad ? 'defaulted' : 'repaid' } });
const day = (time) => new Date(time).toISOString().slice(0, 10);

async function fitted(length, make, settings = {}, seed = 11) {
  const random = seeded(seed);
  const made = learner(memoryStore(), { adverseOutcomes: ['defaulted'], ...settings });
  await made.history(length, (i) => make(random, i));
  const assess = (facts) => made.hindsight.assess({ category, facts });
  return { ...made, assess, riskOf: async (facts) => (await assess(facts)).risk };
}

const pick = (random, ...values) => values[Math.floor(random() * values.length)];
const applicant = (random) => ({
  income: 15_000 + Math.round(random() * 85_000),
  weekday: pick(random, 'mon', 'tue', 'wed', 'thu', 'fri'),
  channel: pick(random, 'web', 'phone', 'branch'),
  shoe: Math.round(36 + random() * 10),
  years: random() < 0.2 ? null : Math.round(random() * 20),
});
const byIncome = (random) => {
  const facts = applicant(random);
  return ended(facts, random() < 1 / (1 + Math.exp((facts.income - 35_000) / 15_000)));
};

describe('a reason', () => {
  it.each([1, 2, 3, 4, 5])('is never a fact that predicts nothing (book %i)', async (seed) => {
    const { riskOf, peek } = await fitted(1000, byIncome, {}, seed * 977);
    const random = seeded(5);
    for (const facts of times(40, () => ({ ...applicant(random), income: 20_000 })))
      expect((await riskOf(facts)).reasons).toEqual(['income is 20000']);
    const { context } = await peek({ facts: { ...applicant(random), income: 20_000 } });
    expect(context).toMatch(/Odds raised by: "income=20000" x[\d.]+\.\n/);
  });

  it('is the only factor too, where the rest is plainly noise', async () => {
    const { riskOf } = await fitted(3000, byIncome);
    expect((await riskOf(applicant(seeded(5)))).factors.map(({ fact }) => fact)).toEqual(['income']);
  });

  it('does not say "too low" of a high income, even where that is risky too', async () => {
    const { riskOf } = await fitted(
      2000,
      (random) => {
        const income = Math.round(random() * 100);
        return ended({ income }, random() < (income < 15 || income > 75 ? 0.6 : 0.05));
      },
      { risk: { reasons: { income: 'Income too low' } } },
    );
    expect((await riskOf({ income: 5 })).reasons).toEqual(['Income too low']);
    expect((await riskOf({ income: 95 })).reasons).toEqual(['income is 95']);
  });
});

describe('facts that do not match the history', () => {
  it.each([
    [{ annual_inc: 20_000, day: 'mon' }, '"income" is missing'],
    [{ income: 20, weekday: 'mon', channel: 'web', shoe: 40, years: 3 }, '"income" is far outside its past range'],
    [{ income: 9e6, weekday: 'mon', channel: 'web', shoe: 40, years: 3 }, '"income" is far outside its past range'],
  ])('get no estimate, and the cause is named: %j', async (facts, cause) => {
    const { assess, peek } = await fitted(600, byIncome);
    const [assessed, run] = [await assess(facts), await peek({ facts })];
    expect([assessed.risk, run.risk]).toEqual([undefined, undefined]);
    expect(assessed.degraded).toEqual([{ part: 'risk', reason: expect.stringContaining(cause) }]);
    expect(run.reflection.issues).toContainEqual({ code: 'evidence_missing', message: expect.stringContaining(cause) });
  });

  it('are not an absent optional fact, or a value that is only unusually low', async () => {
    const { assess } = await fitted(600, byIncome);
    expect(await assess({ income: 3000 })).toMatchObject({
      degraded: [],
      risk: { reasons: ['income is 3000'], unusual: expect.arrayContaining(['income']) },
    });
  });
});

describe('a date', () => {
  const account = (random, at) => {
    const age = Math.floor(random() * 400);
    return ended({ opened: day(at - age * DAY) }, random() < (age < 60 ? 0.6 : 0.05));
  };
  const expectAges = async ({ riskOf }) => {
    const opened = day(TODAY - 10 * DAY);
    expect(await riskOf({ opened })).toMatchObject({
      probability: expect.closeTo(0.6, 0.7),
      reasons: [`opened is ${opened}`],
    });
    expect((await riskOf({ opened: day(TODAY - 300 * DAY) })).probability).toBeLessThan(0.1);
  };

  it("is read as an age at the case's time", async () => {
    const dated = (random, i) => ({
      at: new Date(TODAY - (2100 - i) * DAY),
      ...account(random, TODAY - (2100 - i) * DAY),
    });
    await expectAges(await fitted(2000, dated));
  });

  it.each([
    ['is counted to the import in a fresh file with no times', 0, ['opened, as an age in days'], []],
    ['is left out, and named, in an old file with no times', 900, [], ['opened']],
  ])('%s', async (_, daysOld, shapes, leftOut) => {
    const [random, { run, file }] = [seeded(3), workspace()];
    const rows = times(600, () => account(random, Date.now() - daysOld * DAY));
    const csv = ['id,opened,outcome', ...rows.map(({ facts, outcome }, i) => `L${i},${facts.opened},${outcome.label}`)];
    const flags = ['--category', category, '--adverse', 'defaulted'];
    await run('import', file('accounts.csv', csv.join('\n')), ...flags);
    const { json } = await run('model-card', ...flags);
    expect([json.shapes, json.leftOut].map((all) => all.map(({ fact }) => fact))).toEqual([shapes, leftOut]);
  });
});

describe('a special code', () => {
  const late = (random) => {
    const months = random() < 0.5 ? -7 : Math.floor(random() * 60);
    return ended({ months_since_late: months }, random() < (months < 0 ? 0.08 : months < 12 ? 0.6 : 0.2));
  };
  const directions = { months_since_late: 'down' };

  it("stands outside its fact's direction", async () => {
    const { riskOf } = await fitted(3000, late, { risk: { directions, special: { months_since_late: [-7, -9] } } });
    expect(await riskOf({ months_since_late: -7 })).toMatchObject({
      probability: expect.closeTo(0.08, 1.3),
      reasons: [],
      leftOut: [],
    });
    expect((await riskOf({ months_since_late: 3 })).probability).toBeCloseTo(0.6, 0.8);
  });

  it('keeps its own risk as the last of 50, and one more is refused', async () => {
    const codes = [...times(49, (i) => -100 - i), -7];
    const withCodes = (months_since_late) =>
      fitted(3000, late, { risk: { directions, special: { months_since_late } } });
    const { riskOf } = await withCodes(codes);
    expect((await riskOf({ months_since_late: -7 })).probability).toBeCloseTo(0.08, 1.3);
    await expect(withCodes([...codes, -9])).rejects.toThrow(/months_since_late.* over the limit of 50 codes/);
  });

  it('that is not declared is named as a clash with the direction', async () => {
    const { riskOf } = await fitted(3000, late, { risk: { directions } });
    expect((await riskOf({ months_since_late: 3 })).leftOut).toEqual([
      { fact: 'months_since_late', why: expect.stringMatching(/"down" around 0.*risk\.special/) },
    ]);
  });
});

it("never lowers the risk for more cards or more known fraud, though the history's busy devices were honest", async () => {
  const settings = { links: ['device', 'card'] };
  const { history, riskOf } = await fitted(
    3000,
    (random, i) => {
      const [isShop, amount, at] = [random() < 0.5, random() * 100, new Date(TODAY - (3100 - i) * 3_600_000)];
      const device = isShop ? `shop${i % 10}` : `phone${Math.floor(random() * 700)}`;
      const { facts, outcome } = ended(
        { device, card: isShop ? `card${i}` : `of ${device}`, amount },
        random() < (isShop ? 0.02 : amount / 250),
      );
      return { at, facts, outcome: { ...outcome, at } };
    },
    settings,
  );
  const riskAfter = async (device, cases, bad, cards) => {
    await history(cases, (i) => {
      const at = new Date(TODAY - (i + 1) * DAY);
      const outcome = i < bad ? { label: 'defaulted', at } : undefined;
      return { at, facts: { device, card: `${device}/${i % cards}`, amount: 50 }, outcome };
    });
    return (await riskOf({ device, card: 'unseen', amount: 50 })).probability;
  };
  for (const series of [(n) => riskAfter(`cycling${n}`, n, 0, n), (n) => riskAfter(`fraud${n}`, n, n, 1)]) {
    const risks = [];
    for (const n of [1, 2, 5, 10]) risks.push(await series(n));
    for (let i = 1; i < risks.length; i++) expect(risks[i]).toBeGreaterThan(risks[i - 1] - 1e-3);
  }
});

it('lets an old bad spell fade as the history shows, but not where the link has never had a good outcome', async () => {
  const payment = (terminal, daysAgo, bad) => {
    const at = new Date(TODAY - daysAgo * DAY);
    const { facts, outcome } = ended({ terminal, amount: 50 }, bad);
    return { at, facts, outcome: { ...outcome, at: new Date(at.getTime() + DAY) } };
  };
  // Each of 150 terminals has a payment every other day, and one spell of ten days. Some begin with theirs.
  const { history, riskOf } = await fitted(
    4500,
    (random, i) => {
      const [terminal, turn] = [i % 150, Math.floor(i / 150)];
      const intoSpell = turn - (terminal % 2 === 0 ? 0 : terminal % 20);
      return payment(`T${terminal}`, 70 - 2 * turn, random() < (intoSpell >= 0 && intoSpell < 5 ? 0.98 : 0.01));
    },
    { links: ['terminal'] },
  );
  const riskAfter = async (terminal, good, daysAgo) => {
    await history(3 + good, (i) => payment(terminal, daysAgo + i, i < 3));
    return (await riskOf({ terminal, amount: 50 })).probability;
  };
  const fresh = await riskAfter('fresh', 1, 2);
  expect(fresh).toBeGreaterThan(0.6);
  expect(await riskAfter('over', 1, 12)).toBeLessThan(0.2);
  expect(await riskAfter('never good', 0, 12)).toBeGreaterThan(0.6);
});
