import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { afterEach, expect, it, vi } from 'vitest';
import { endsAmong, MOST_READ, trailTag } from '../../src/audit/loose-ends.js';
import { sealed } from '../../src/audit/seal.js';
import { digest } from '../../src/core/records/digest.js';
import { withLease } from '../../src/core/records/lease.js';
import { newRecord } from '../../src/core/records/record.js';
import { isShortLived } from '../../src/stores/local/hosts.js';
import { cli, using, workspace } from '../cli/set-up.js';
import { DAY, loans } from '../evidence/book.js';
import { served } from '../vectorize/set-up.js';
import { standIn } from '../vectorize/stand-in.js';

afterEach(() => void vi.unstubAllEnvs());

const categories = { credit: { adverseOutcomes: ['defaulted'] } };
const upkeepOf = ({ json }) => json.checks.find(({ name }) => name === 'upkeep');

it.each([
  [{ K_SERVICE: 'loans' }, true],
  [{ FUNCTIONS_EMULATOR: 'true' }, true],
  [{ AWS_LAMBDA_FUNCTION_NAME: 'loans' }, true],
  [{ DYNO: 'web.1' }, false],
  [{ CLOUD_RUN_JOB: 'nightly' }, false],
  [{}, false],
])('takes %o for a host that freezes: %s', (env, expected) => {
  expect(isShortLived({ env } as NodeJS.Process)).toBe(expected);
});

it('closes more ends than one closing can name', async () => {
  const store = memoryStore();
  const records = Array.from({ length: MOST_READ + 100 }, (_, i) =>
    sealed(newRecord({ key: digest('end', i), type: 'hold', at: i }, {}), { trail: trailTag('default'), after: [] }),
  );
  await store.apply(records.map((record) => ({ op: 'put', record })));
  expect(await createHindsight({ store }).maintain()).toMatchObject({ status: 'done' });
  expect(endsAmong(await store.scan({ limit: 10_000 })).map(({ type }) => type)).toEqual(['closing']);
});

it("leaves a server's copies to maintain on a host that freezes, which fails until they are sent", async () => {
  vi.stubEnv('K_SERVICE', 'loans');
  const remote = await standIn();
  const { hindsight } = served(remote);
  await hindsight.retain({ category: 'credit', text: 'Ann repaid her boat loan.' });
  remote.fault = 503;
  expect(await hindsight.maintain()).toMatchObject({ status: 'failed', failed: [{ part: 'outbox' }] });
  remote.fault = undefined;
  expect(await hindsight.maintain()).toMatchObject({ status: 'done' });
  expect(remote.texts()).toEqual(['Ann repaid her boat loan.']);
});

it('ends an import with a fit, and has doctor say when maintain is overdue', async () => {
  const { run, file, config, store } = workspace();
  const rows = loans(300).map(({ facts, outcome }) => ({ ...facts, outcome: outcome.label }));
  const csv = [Object.keys(rows[0]), ...rows.map(Object.values)].join('\n');
  const settings = ['--config', config({ categories })];
  await run('import', file('loans.csv', csv), '--category', 'credit', ...settings);
  expect(upkeepOf(await run('doctor', ...settings)).status).toBe('ok');
  expect(await using(store, (each) => each.estimates.list({ category: 'credit' }), { categories })).toHaveLength(1);

  const more = loans(150, 8).map((loan) => ({ category: 'credit', ...loan }));
  await using(store, (hindsight) => hindsight.retainMany(more), { categories });
  expect(upkeepOf(await run('doctor', ...settings))).toMatchObject({
    status: 'warning',
    message: expect.stringMatching(/^maintain is overdue.*never run.*"credit"/),
  });
  expect(await cli('maintain', '--store', store, ...settings)).toMatchObject({
    code: 0,
    out: expect.stringMatching(/done +estimate +default\/credit: .*up to date/s),
  });
  expect(upkeepOf(await run('doctor', ...settings)).status).toBe('ok');

  await using(store, (hindsight) => hindsight.maintain(), { now: () => new Date(Date.now() - 2 * DAY) });
  expect(upkeepOf(await run('doctor', ...settings)).message).toMatch(/^maintain is overdue. It last ran/);
});

it('exits with 1 when a part fails, and says so when another process has the lease', async () => {
  const { run, file, config, store } = workspace();
  const settings = "categories: { chat: { extract: true } }, model: () => Promise.reject(new Error('over quota'))";
  vi.stubEnv('K_SERVICE', 'loans').stubEnv('HINDSIGHT_VOLATILE', 'false');
  const chat = { categories: { chat: { extract: true } }, model: async () => '[]', secret: undefined };
  await using(store, (each) => each.run({ category: 'chat', userId: 'u1', request: 'Hi' }, async () => 'Hi'), chat);
  const failing = ['--config', file('failing.mjs', `export default { ${settings} }`)];
  expect(await run('maintain', ...failing)).toMatchObject({ code: 1, json: { failed: [{ part: 'extraction' }] } });
  const busy = await using(store, (each) => withLease(each, 'maintain', () => cli('maintain', '--store', store)), chat);
  expect(busy.value).toMatchObject({ code: 0, out: expect.stringContaining('Another process') });
  expect(busy.value.err).toContain('--config');
  expect(await run('maintain', '--tenant', 'bank', '--config', config())).toMatchObject({ code: 2 });
});
