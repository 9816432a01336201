import { readdirSync } from 'node:fs';
import { stringify } from 'safe-stable-stringify';
import { expect, it } from 'vitest';
import { z } from 'zod';
import type { Facts } from '../../src/core/domain/memory.js';
import { digest } from '../../src/core/records/digest.js';
import type { Case } from '../../src/files/reading/case.js';
import { cli, decide, recordsIn, textOf, using, workspace } from './set-up.js';

const LOANS = `\ufeffLoan book
Loan No;Customer;Opened;Amount;Sex;Status;Closed;Verdict
0017;00417;15.03.2024;1.234,50;f;Repaid;01.09.2024;approve

0018;12345;16.03.2024;900;m;;;approve
0019;00419;soon;900;m;;;approve
`;
const MAP = ['--id', 'Loan No', '--subject', 'customer', '--at', 'Opened', '--outcome', 'Status'];
const FLAGS = ['--category', 'credit', ...MAP, '--outcome-date', 'Closed', '--decision', 'Verdict'];
const memories = async (store) =>
  (await recordsIn(store)).filter(({ type, body }) => type === 'memory' && body).map(({ body }) => JSON.parse(body));

it('maps columns, keeps leading zeros, leaves facts out, and goes on past a bad row', async () => {
  const { run, file, store } = workspace();
  const { code, json, err } = await run('import', file('a.csv', LOANS), ...FLAGS, '--exclude-facts', 'sex');
  expect([code, json.added, json.badRows[0].line]).toEqual([1, 2, 6]);
  expect(err).toContain('Line 6: at "soon" is not a date');
  const [loan] = await using(store, (h) =>
    h.recall({ category: 'credit', request: 'Case', facts: { amount: 1234.5 } }),
  );
  expect(loan).toMatchObject({ id: '0017', subjectId: '00417', decision: 'approve', at: '2024-03-15T00:00:00.000Z' });
  expect([loan.facts, loan.outcome]).toEqual([{ amount: 1234.5 }, { label: 'repaid', at: '2024-09-01T00:00:00.000Z' }]);
});

it.each([
  ['ids', 'id,amount,outcome\n1,5,repaid\n2,6,\n'],
  ['no ids', 'amount,outcome\n5,repaid\n5,defaulted\n'],
  ['one id twice', 'id,amount,outcome\n1,5,repaid\n1,6,defaulted\n1,5,defaulted\n2,5,\n'],
])('changes no record when a file with %s is imported again', async (_, content) => {
  const { run, file, store } = workspace();
  const again = () => run('import', file('a.csv', content), '--category', 'credit');
  expect((await again()).json.added).toBe(2);
  const before = await recordsIn(store);
  expect((await again()).json).toMatchObject({ added: 0, outcomes: 0, replaced: 0 });
  expect(await recordsIn(store)).toEqual(before);
});

it('overwrites a stored case only with --replace', async () => {
  const { run, file, store } = workspace();
  await run('import', file('a.csv', 'id,amount\n1,5\n'), '--category', 'credit');
  const args = ['import', file('b.csv', 'id,amount\n1,6\n'), '--category', 'credit'];
  expect((await run(...args)).err).toContain('--replace');
  expect((await run(...args, '--replace')).json.replaced).toBe(1);
  expect(await memories(store)).toMatchObject([{ facts: { amount: 6 } }]);
});

it('creates nothing in a dry run, or when a flag names no column', async () => {
  const { run, file, folder } = workspace();
  const loans = file('a.csv', LOANS);
  expect((await run('import', loans, ...FLAGS, '--dry-run')).json).toMatchObject({ added: 2, bad: 1 });
  const { code, err } = await run('import', loans, '--category', 'credit', '--outcome', 'State');
  expect([code, err]).toEqual([2, expect.stringMatching(/"state".*loan_no, customer/)]);
  expect(readdirSync(folder)).toEqual(['a.csv']);
});

it('gives late outcomes to runs by their case or id, once, and keeps the trail signed', async () => {
  const { run, file, store, config } = workspace();
  await using(store, (h) => Promise.all([decide(h, 'ann', { caseId: '007' }), decide(h, 'bob')]));
  const args = [
    'import',
    file('a.csv', 'id,outcome\n007,repaid\nrun-bob,defaulted\n9,repaid\n'),
    '--category',
    'credit',
  ];
  expect((await run(...args)).err).toContain('has no secret');
  expect((await run(...args, '--config', config())).json).toMatchObject({ outcomes: 2, badRows: [{ line: 4 }] });
  expect((await run(...args, '--config', config())).json).toMatchObject({ outcomes: 0, unchanged: 2 });
  expect((await run('explain', 'run-ann', '--config', config())).json.outcome.label).toBe('repaid');
  expect((await run('verify', '--config', config())).code).toBe(0);
});

it('does not bring back an erased person, under any id, unless the case is later', async () => {
  const { run, file, store } = workspace();
  const head = 'id,subject_id,at,amount\n1,ann,2020-01-01,5\n';
  await run('import', file('a.csv', head), '--category', 'credit');
  expect((await run('forget', '--subject', 'ann')).json.erased).toBe(1);
  const more = file('b.csv', `${head}2,ann,2020-01-02,5\n3,ann,,5\n4,ann,2999-01-01,5\n`);
  expect((await run('import', more, '--category', 'credit')).json).toMatchObject({ erased: 3, added: 1 });
  expect(await memories(store)).toMatchObject([{ id: '4' }]);
});

it('names the facts that it keeps, and warns when no row has an outcome', async () => {
  const { file, store } = workspace();
  const loans = file('a.csv', 'id,Annual Income,Debts,Sex,Status\n1,5,,f,Repaid\n2,6,3,m,\n');
  const dryRun = (...flags) => cli('import', loans, '--category', 'credit', '--store', store, '--dry-run', ...flags);

  const unmapped = await dryRun();
  expect(unmapped.out).toContain('annual_income, sex, status, debts\n');
  expect([unmapped.code, unmapped.err]).toEqual([0, expect.stringMatching(/no row has an outcome.*--outcome/)]);

  const mapped = await dryRun('--outcome', 'Status', '--exclude-facts', 'sex');
  expect([mapped.out, mapped.err]).toEqual([expect.stringContaining(': annual_income, debts\n'), '']);
});

const OWN_KEY = { secret: [] };

it('never publishes the private memories of a CSV export', async () => {
  const { run, path, store } = workspace();
  await using(store, (h) => h.retain({ category: 'chat', userId: 'u1', text: 'A private matter' }), OWN_KEY);
  await run('export', path('all.csv'));
  const { json } = await run('import', path('all.csv'), '--category', 'chat');
  expect([json.added, json.badRows[0].message]).toEqual([0, expect.stringContaining('private to a user')]);
});

it("does not take a case's id for a customer's", async () => {
  const { run, file } = workspace();
  await run('import', file('a.csv', 'id,amount\n42,5\n'), '--category', 'credit');
  expect((await run('forget', '--subject', '42')).json.erased).toBe(0);
  expect((await run('forget', '--subject', 'credit:42')).json.erased).toBe(1);
});

/** A store as an older release filled it, from the cases that it read in a file. */
async function filledBefore(store: string, cases: Case[]): Promise<void> {
  const notes = cases.map(({ id, outcome, facts: { subject_id: subject, ...facts } }) => ({
    category: 'credit',
    id: id ?? `row-${digest(stringify({ outcome, facts, subject }))}`,
    caseId: id,
    subjectId: subject ?? (id && `credit:${id}`),
    text: 'Case',
    facts,
    outcome: outcome ? { label: outcome } : undefined,
  }));
  // A schema keeps text as it is given, as that release did.
  const categories = { credit: { facts: z.record(z.string(), z.any()) } };
  await using(store, (h) => Promise.all(notes.map((note) => h.retain(note))), { categories, ...OWN_KEY });
}

it.each<[string, string, Case[], Facts]>([
  [
    'a percentage',
    'id,use,outcome\n1,83.70%,bad',
    [{ id: '1', outcome: 'bad', facts: { use: '83.70%' } }],
    { use: 83.7 },
  ],
  ['no ids', 'use,n\n83.70%,NGN 5', [{ facts: { use: '83.70%', n: 'NGN 5' } }], { use: 83.7, n: 5 }],
  ['a dash', 'device_id,n\n-,5', [{ facts: { device_id: '-', n: 5 } }], { n: 5 }],
])('knows a file with %s that release 0.1.0 stored, and mends it with --replace', async (_, content, cases, facts) => {
  const { run, file, store } = workspace();
  await filledBefore(store, cases);
  const args = ['import', file('a.csv', content), '--category', 'credit'];
  const before = await recordsIn(store);
  expect((await run(...args)).json).toMatchObject({ rows: 1, unchanged: 1 });
  expect(await recordsIn(store)).toEqual(before);
  expect((await run(...args, '--replace')).json).toMatchObject({ rows: 1, replaced: 1 });
  expect((await run(...args)).json).toMatchObject({ rows: 1, unchanged: 1 });
  expect((await memories(store)).map((memory) => memory.facts)).toEqual([facts]);
});

it('tells a row that release 0.1.0 stored from a changed one, and gives it a new outcome', async () => {
  const { run, file, store } = workspace();
  await filledBefore(
    store,
    ['5%', '6%'].map((use, i) => ({ id: `L${i}`, facts: { use } })),
  );
  const { json } = await run('import', file('a.csv', 'id,use,outcome\nL0,5%,bad\nL1,7%,'), '--category', 'credit');
  expect(json).toMatchObject({ outcomes: 1, bad: 1, badRows: [{ line: 3 }] });
});

const BOOK = 'loan,customer,amount,sex,result\nL1,ann,5,f,repaid\nL2,bob,6,m,defaulted\nL3,cy,7,f,repaid\n';

it('counts equal rows with no id, once however often and in whatever order they come', async () => {
  const { run, file, store } = workspace();
  const imported = async (rows) =>
    (await run('import', file('a.csv', `n,outcome\n${rows}`), '--category', 'credit')).json;
  await filledBefore(store, [{ outcome: 'bad', facts: { n: 5 } }]);
  expect(await imported('5,bad\n5,bad\n6,good\n5,bad')).toMatchObject({ added: 3, unchanged: 1 });
  expect(await imported('6.0,good\n5,bad\n5,bad\n5,bad')).toMatchObject({ added: 0, unchanged: 4 });
});

it.each(['this release', 'an older one'])('corrects an import that %s made of rows with no id', async (release) => {
  const { run, file, store } = workspace();
  const imported = async (...flags) =>
    (await run('import', file('a.csv', BOOK), '--category', 'credit', ...flags)).json;
  const rows = BOOK.trim()
    .split('\n')
    .slice(1)
    .map((row) => row.split(','));
  const cases = rows.map(([loan, subject_id, amount, sex, result]) => ({
    facts: { loan, subject_id, amount: +amount, sex, result },
  }));
  await (release === 'this release' ? imported('--subject', 'customer') : filledBefore(store, cases));
  await run('forget', '--subject', 'cy');

  const flags = ['--outcome', 'result', '--exclude-facts', 'sex,customer'];
  expect(await imported(...flags)).toMatchObject({ added: 0, replaced: 2, erased: 1 });
  expect(await imported(...flags)).toMatchObject({ added: 0, unchanged: 2, erased: 1 });
  const found = await using(store, (h) => h.recall({ category: 'credit', where: { outcome: 'defaulted' } }), OWN_KEY);
  expect(found.map(({ facts, subjectId }) => [facts, subjectId])).toEqual([[{ loan: 'L2', amount: 6 }, 'bob']]);
  expect(await imported(...flags, '--id', 'loan', '--subject', 'customer')).toMatchObject({
    added: 0,
    replaced: 2,
    erased: 1,
  });
  expect((await memories(store)).map(({ caseId }) => caseId).sort()).toEqual(['L1', 'L2']);
});

it('knows a case that was stored with a protected attribute', async () => {
  const { run, file } = workspace();
  const args = ['import', file('a.csv', BOOK), '--category', 'credit', '--id', 'loan', '--outcome', 'result'];
  await run(...args);
  expect((await run(...args, '--adverse', 'defaulted')).json).toMatchObject({ unchanged: 3, bad: 0 });
});

it('stores a case whose facts are dashes, and takes a dash for no late outcome', async () => {
  const { run, file } = workspace();
  const imported = async (content: string) => (await run('import', file('a.csv', content), '--category', 'c')).json;
  expect(await imported('id,device_id,outcome\n1,-,fraud')).toMatchObject({ added: 1 });
  expect(await imported('id,outcome\n1,-')).toMatchObject({ unchanged: 1 });
});

it('reads a file in the encoding that --encoding names', async () => {
  const { run, file, store } = workspace();
  const path = file('a.csv', Buffer.from('id,text,outcome\n1,5 \x80,bad', 'latin1'));
  await run('import', path, '--category', 'credit', '--encoding', 'windows-1252');
  expect(await memories(store)).toMatchObject([{ text: '5 €' }]);
  expect((await run('backtest', path, '--adverse', 'bad', '--lag', '0', '--encoding', 'cp1252')).json.scored).toBe(1);
});

it("exports a run's reasons, and takes only its facts back as facts", async () => {
  const { run, path, store } = workspace();
  const facts = { category: 'fuel', caseId: 'x', reasons: 'own', phone: '+4915112345678' };
  await using(store, (h) =>
    h.run(
      { category: 'credit', request: '=Loan', caseId: 'L1', facts },
      async () => 'decline',
      (decision) => ({ response: 'No', decision, confidenceScore: 0.8, reasons: ['Late twice', 'High debt'] }),
    ),
  );
  await run('export', path('a.csv'));
  expect(textOf(path('a.csv'))).toContain('"Late twice; High debt"');
  await cli('import', path('a.csv'), '--category', 'credit', '--store', path('copy.db'));
  const [copy] = await memories(path('copy.db'));
  expect([copy.caseId, copy.text[0]]).toEqual(['L1', '=']);
  expect(copy.facts).toEqual({
    category: 'fuel',
    case_id: 'x',
    reasons: 'own',
    phone: expect.not.stringContaining("'"),
  });
});
