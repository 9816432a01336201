import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { cli, recordsIn, using, workspace } from './set-up.js';

const CREDIT = ['--category', 'credit'];
const MEANINGS = ['--outcome', 'loan_status', '--adverse', '0', '--good', '1'];
const memories = async (store) =>
  (await recordsIn(store)).filter(({ type, body }) => type === 'memory' && body).map(({ body }) => JSON.parse(body));

/** Sorted by outcome, with a row number, a protected attribute and a score that was known only afterwards. */
function loans() {
  let seed = 5;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const rows = Array.from({ length: 400 }, (_, i) => {
    const repaid = i < 300 ? 1 : 0;
    const [income, score] = [20 + 60 * random() + 15 * repaid, 500 + 100 * random() + 150 * repaid];
    return [i, income.toFixed(1), i % 2 ? 'f' : 'm', Math.round(score), i % 4 ? '' : 3, repaid].join();
  });
  return [',income,sex,last_score,arrears,loan_status', ...rows].join('\n');
}

it('leads from a raw file to an honest estimate, and stores nothing on the way', async () => {
  const { run, file, store, config } = workspace();
  const args = ['import', file('a.csv', loans()), ...CREDIT];

  const unnamed = await run(...args);
  expect([unnamed.code, unnamed.json.problems]).toEqual([2, [expect.stringContaining('--outcome loan_status')]]);

  const undeclared = await run(...args, '--outcome', 'loan_status', '--adverse', '0');
  expect(undeclared.json.problems).toEqual([
    expect.stringMatching(/"1" \(300\).*--good/),
    expect.stringMatching(/--exclude-facts last_score.*--allow-facts/),
  ]);
  expect(existsSync(store)).toBe(false);

  const { code, json } = await run(...args, ...MEANINGS, '--exclude-facts', 'last_score');
  expect([code, json.added, json.facts]).toEqual([0, 400, ['income', 'arrears']]);
  expect(json.labels).toEqual([
    { label: '1', count: 300, meaning: 'good' },
    { label: '0', count: 100, meaning: 'adverse' },
  ]);
  expect(json.columns).toMatchObject([
    { leftOut: { kind: 'row number' } },
    { fact: 'income', type: 'number', missing: 0, auc: expect.closeTo(0.72, 1) },
    { fact: 'sex', leftOut: { kind: 'protected' } },
    { fact: 'last_score', leftOut: { kind: 'excluded' } },
    { fact: 'arrears', missing: 0.75 },
  ]);
  expect(new Set((await memories(store)).flatMap(({ facts }) => Object.keys(facts)))).toEqual(new Set(json.facts));
  expect(json.settings).toEqual({ adverseOutcomes: ['0'], goodOutcomes: ['1'], excludeFacts: ['last_score'] });

  const unaware = await run('doctor', '--config', config());
  expect([unaware.code, unaware.out]).toEqual([1, expect.stringMatching(/config lacks.*adverseOutcomes/)]);
  const settled = config({ categories: { credit: json.settings } }, 'settled.mjs');
  const { json: doctor } = await run('doctor', '--config', settled);
  expect(doctor).toMatchObject({ ok: true, categories: [{ category: 'credit', labels: json.labels }] });
  expect((await run('model-card', ...CREDIT, '--config', settled)).json.auc).toBeCloseTo(0.7, 1);
  // The import's own fit serves those settings, so the app's first run has an estimate.
  expect((await run('maintain', '--config', settled)).json.done).not.toContainEqual(
    expect.objectContaining({ part: 'estimate' }),
  );
});

it.each([[[]], [['--allow-facts', 'last_score']]])('reports the same in a dry run, with %j', async (more) => {
  const { file, store } = workspace();
  const args = ['import', file('a.csv', loans()), ...CREDIT, ...MEANINGS, ...more, '--store', store];
  const [dry, real] = [await cli(...args, '--dry-run'), await cli(...args)];
  expect(real.code).toBe(more.length > 0 ? 0 : 2);
  expect(real.out).toMatch(/"0" +100 +adverse.*income +number +0% +0\.7/s);
  expect([dry.code, dry.out.replace(/Dry run.*\n/, '')]).toEqual([real.code, real.out]);
});

it('stops a backtest on the same problems', async () => {
  const { run, file } = workspace();
  const args = ['backtest', file('a.csv', loans()), ...MEANINGS, '--lag', '0'];
  expect(await run(...args)).toMatchObject({ code: 2, err: expect.stringContaining('--exclude-facts last_score') });
  expect((await run(...args, '--exclude-facts', 'last_score')).json.scored).toBe(400);
});

it('takes any label in a category that decides nothing, and has doctor fail once it does', async () => {
  const { run, file, config } = workspace();
  const { code, json } = await run('import', file('a.csv', loans()), ...CREDIT, '--outcome', 'loan_status');
  expect([code, json.notes]).toEqual([0, [expect.stringMatching(/adverseOutcomes.*last_score/)]]);
  expect((await run('doctor')).code).toBe(0);
  const { json: doctor } = await run(
    'doctor',
    '--config',
    config({ categories: { credit: { adverseOutcomes: ['0'] } } }),
  );
  expect(doctor.checks.filter(({ status }) => status === 'failed').map(({ message }) => message)).toEqual([
    expect.stringMatching(/"1" \(300\).*goodOutcomes/),
    expect.stringMatching(/last_score.*excludeFacts/),
  ]);
});

it("adds flags to the config's labels, and lets a later import take a wrong flag back", async () => {
  const { run, file, config } = workspace();
  const path = file('a.csv', 'id,n,outcome\n1,1,Defaulted\n2,1,Charged Off\n3,1,Repaid\n4,1,Settled\n5,1,Current');
  const first = config({ categories: { credit: { adverseOutcomes: ['defaulted'] } } });
  const flags = ['--adverse', 'Charged Off', '--good', 'settled,current'];
  expect((await run('import', path, ...CREDIT, '--config', first, ...flags)).json.settings).toEqual({
    adverseOutcomes: ['defaulted', 'Charged Off'],
    goodOutcomes: ['repaid', 'settled', 'current'],
  });
  const credit = {
    adverseOutcomes: ['defaulted', 'charged off'],
    goodOutcomes: ['repaid', 'settled'],
    openOutcomes: ['current'],
  };
  const right = ['--config', config({ categories: { credit } }, 'right.mjs')];
  expect((await run('doctor', ...right)).code).toBe(1);
  expect((await run('import', path, ...CREDIT, ...right)).json).toMatchObject({ unchanged: 5, settings: {} });
  expect((await run('doctor', ...right)).code).toBe(0);
});

it('asks when outcomes were known where there are links, unless their cases are stored', async () => {
  const { run, file, store } = workspace();
  const imported = (rows, ...flags) =>
    run('import', file('a.csv', `id,at,card,outcome\n${rows}`), ...CREDIT, '--links', 'card', ...flags);
  const first = '1,2024-01-01,c1,fraud\n2,2024-01-02,c1,';
  expect(await imported(first)).toMatchObject({ code: 2, err: expect.stringMatching(/--outcome-date.*--lag/) });
  expect((await imported(first, '--lag', '7')).json.added).toBe(2);
  expect((await imported('2,2024-01-02,c1,fraud')).json.outcomes).toBe(1);
  const found = await using(store, (h) => h.recall({ category: 'credit', where: { outcome: 'fraud' } }));
  const known = Object.fromEntries(found.map(({ id, outcome }) => [id, Date.parse(outcome.at)]));
  expect(known[1]).toBe(Date.parse('2024-01-08'));
  expect(Date.now() - known[2]).toBeLessThan(60_000);
});

it("has doctor miss an import's links after a later file of outcomes too", async () => {
  const { run, file } = workspace();
  await run('import', file('a.csv', 'id,card\n1,c1'), ...CREDIT, '--links', 'card');
  expect((await run('import', file('b.csv', 'id,outcome\n1,fraud'), ...CREDIT)).json.outcomes).toBe(1);
  expect(await run('doctor')).toMatchObject({ code: 1, out: expect.stringMatching(/config lacks.*links/) });
});

it("asks for the cases' dates where there are links", async () => {
  const { run, file } = workspace();
  const path = file('a.csv', 'id,paid,card,outcome\n1,2024-01-01,c1,fraud');
  const { code, err } = await run('import', path, ...CREDIT, '--links', 'card');
  expect([code, err]).toEqual([2, expect.stringMatching(/--at \(paid\).*--lag/)]);
});

it('refuses --lag where no case has a date', async () => {
  const { run, file } = workspace();
  const { code, err } = await run('import', file('a.csv', 'n,outcome\n1,bad'), ...CREDIT, '--lag', '7');
  expect([code, err]).toEqual([2, expect.stringContaining('--at')]);
});

it('does not take a fact about the past, or the label of a text, for the outcome', async () => {
  const { run, file } = workspace();
  const rows = (head, row) => [head, ...Array.from({ length: 40 }, (_, i) => row(i))].join('\n');
  const pending = rows('income,prior_default,employment_status', (i) => `${i},${i % 2},${i % 3}`);
  expect((await run('import', file('a.csv', pending), ...CREDIT, '--adverse', 'defaulted')).code).toBe(0);
  const tickets = rows('text,label', (i) => `Ticket ${i},${i % 2 ? 'card' : 'loan'}`);
  expect((await run('import', file('b.csv', tickets), '--category', 'support')).code).toBe(0);
});

it('stops on a column in several currencies', async () => {
  const { run, file } = workspace();
  const { code, err } = await run('import', file('a.csv', 'id,amount\n1,$5\n2,€5'), ...CREDIT);
  expect([code, err]).toEqual([2, expect.stringContaining('amount mixes "$", "€"')]);
});

it('leaves out a nested fact by its own name', async () => {
  const { run, file, store } = workspace();
  const path = file('a.jsonl', '{"id":"1","applicant":{"income":5,"postcode":"N1"}}');
  expect((await run('import', path, ...CREDIT, '--exclude-facts', 'postcode')).json.facts).toEqual([
    'applicant_income',
  ]);
  expect((await memories(store))[0].facts).toEqual({ applicant_income: 5 });
});

it("reads cells as the category's schema says", async () => {
  const { run, file, store } = workspace();
  const zod = JSON.stringify(pathToFileURL(createRequire(import.meta.url).resolve('zod')));
  const schema = 'z.object({ branch: z.string(), owner: z.boolean() })';
  const config = file(
    'c.mjs',
    `import { z } from ${zod}; export default { categories: { credit: { facts: ${schema} } } }`,
  );
  const { json } = await run(
    'import',
    file('a.csv', 'id,branch,owner\n1,12,yes\n2,13,maybe'),
    ...CREDIT,
    '--config',
    config,
  );
  expect(json).toMatchObject({ added: 1, badRows: [{ line: 3, message: expect.stringContaining('owner') }] });
  expect((await memories(store))[0].facts).toEqual({ branch: '12', owner: true });
});
