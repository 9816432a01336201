import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { derivedTag } from '../../src/core/records/derived.js';
import { newRecord } from '../../src/core/records/record.js';
import { archiveLines } from '../../src/files/archive.js';
import { restore, surveyArchive } from '../../src/files/restore.js';
import { category, site } from '../audit/site.js';
import { create } from '../databases/current.js';
import { behindFallback } from '../databases/fallback.js';
import { times } from '../learning/set-up.js';
import { seeded } from './book.js';

const categories = { credit: { adverseOutcomes: ['defaulted'] } };
const random = seeded(2);
/** Pairs of near twins, who end alike for no reason that their facts show. */
const families = times(120, () => ({ values: times(6, () => random()), luck: random() }));
const factsOf = ({ values }) => Object.fromEntries(values.map((value, i) => [`f${i}`, value + random() / 200]));
const isBad = ({ values, luck }) => luck < 0.05 + 0.8 * values[0] ** 2;
const unlucky = families.findIndex((each) => isBad(each) && each.values[0] < 0.4);
const facts = factsOf(families[unlucky]);
const book = times(240, (i) => ({
  category,
  text: 'Case',
  id: `L${i}`,
  caseId: `C${i}`,
  subjectId: `s${i % 120}`,
  facts: factsOf(families[i % 120]),
  outcome: { label: isBad(families[i % 120]) ? 'defaulted' : 'repaid' },
}));

async function lender(more = {}) {
  const { database, start } = site(create(), { categories });
  const hindsight = start();
  await hindsight.retainMany(book.map((each) => ({ ...each, ...more })));
  const stored = async (type) => (await database.records()).filter((each) => each.type === type && each.body);
  const rows = async () => (await stored('twins')).map(({ body }) => JSON.parse(body).length);
  const riskOf = async (on = hindsight) => (await on.assess({ category, facts, ...more })).risk;
  return { database, start, hindsight, stored, rows, riskOf };
}

/** A store that lets something happen just before, or just after, it first writes a fit's twins. */
function interrupted(store, when, happen) {
  const apply = store.apply.bind(store);
  let isDue = true;
  store.apply = async (writes) => {
    if (!isDue || !writes.some(({ record }) => record?.type === 'twins')) return apply(writes);
    isDue = false;
    if (when === 'before') await happen();
    const stored = await apply(writes);
    if (when === 'after') await happen();
    return stored;
  };
  return store;
}

describe('an erasure and the risk estimate', () => {
  it('takes the twins out of a pinned version and of a warm process, and leaves the version in use', async () => {
    const { database, start, hindsight, stored, rows, riskOf } = await lender();
    const before = await riskOf();
    expect(before.probability).toBeGreaterThan(0.8);
    await hindsight.estimates.pin({ category, version: before.version, by: 'reviewer' });
    const [versions, [twins]] = [await stored('estimate'), await stored('twins')];
    const theirs = JSON.stringify(JSON.parse(twins.body)[unlucky]).slice(2, -2).split('","');
    expect(versions[0].body).not.toContain(theirs[1]);

    await start().forget({ subjectId: 'nobody' });
    expect([await riskOf(), await rows()]).toEqual([before, [240]]);
    await start().forget({ subjectId: `s${unlucky}` });
    expect([await rows(), await stored('estimate')]).toEqual([[238], versions]);
    expect(await database.bytes()).not.toContain(theirs[1]);
    for (const after of [await riskOf(), await riskOf(start())]) {
      expect(after.version).toBe(before.version);
      expect(after.probability).toBeLessThan(0.5);
    }

    await hindsight.forget({ caseId: `C${unlucky + 1}` });
    await hindsight.remove({ category, id: `L${unlucky + 2}` });
    expect(await rows()).toEqual([236]);

    await hindsight.estimates.unpin({ category, by: 'reviewer' });
    await hindsight.retainMany(times(20, (i) => ({ ...book[i], id: `M${i}`, caseId: `D${i}`, subjectId: `t${i}` })));
    await riskOf();
    expect((await hindsight.estimates.list({ category })).map(({ cases }) => cases)).toEqual([256, 240]);
    await hindsight.forget({ subjectId: `s${unlucky + 3}` });
    expect((await rows()).sort()).toEqual([234, 254]);
  });

  it('restores a version with its twins, but for those whom the store has erased since', async () => {
    const { hindsight, riskOf } = await lender();
    const before = await riskOf();
    const folder = await mkdtemp(join(tmpdir(), 'twins-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const path = join(folder, 'archive.jsonl');
    await writeFile(
      path,
      archiveLines(hindsight.store, () => {}),
    );
    const restored = async (erased?: string) => {
      const { database, start } = site(create(), { categories });
      const other = start();
      if (erased) await other.forget({ subjectId: erased });
      await restore(other.store, await surveyArchive(path));
      const twins = (await database.records()).find(({ type }) => type === 'twins');
      return [await riskOf(start()), JSON.parse(twins.body).length];
    };
    expect(await restored()).toEqual([before, 240]);
    expect(await restored(`s${unlucky}`)).toMatchObject([{ version: before.version }, 238]);
  });

  it('makes no estimate from the cases of under five people, and flags the run', async () => {
    const { hindsight } = await lender({ subjectId: 'acme' });
    const result = await hindsight.assess({ category, facts });
    expect([result.risk, result.degraded]).toEqual([undefined, [{ part: 'risk', reason: expect.any(String) }]]);
    const run = await hindsight.run({ category, request: 'Case', facts }, async () => 'approve');
    expect(run.evidenceMissing).toContain('under five people');
  });

  it.each(['before', 'after'])('reaches a fit that stores its twins just %s it', async (when) => {
    const { database, start, hindsight, rows, riskOf } = await lender();
    const store = interrupted(database.open(), when, () => hindsight.forget({ subjectId: `s${unlucky}` }));
    expect((await riskOf(start({ store }))).probability).toBeLessThan(0.5);
    expect(await rows()).toEqual([238]);
  });

  it('does the same from an outbox, and drops a fit that 0.2.0 stored', async () => {
    const { database, start, stored, rows, riskOf } = await lender();
    const { version } = await riskOf();
    await database.put(newRecord({ key: 'f'.repeat(32), type: 'fit', at: 0, tags: [derivedTag('default')] }, {}));
    let isDown = false;
    const primary = new Proxy(database.open(), {
      get: (store, name) =>
        typeof store[name] === 'function'
          ? (...args) => (isDown && name !== 'close' ? Promise.reject(new Error('reset')) : store[name](...args))
          : store[name],
    });
    const eraser = start({ store: behindFallback(primary) });
    await riskOf(eraser);
    isDown = true;
    expect((await eraser.forget({ subjectId: `s${unlucky}` })).pending).toBeGreaterThan(0);
    isDown = false;
    expect(await eraser.flush()).toEqual({ pending: 0 });
    expect([await rows(), await stored('fit')]).toEqual([[238], []]);
    expect(await riskOf(eraser)).toMatchObject({ version });
  });

  it.each(['before', 'after', 'later'])("takes a user's own fit with that user (%s its twins)", async (when) => {
    const { database, start, hindsight, stored, riskOf } = await lender({ userId: 'u1' });
    const forget = () => hindsight.forget({ userId: 'u1' });
    await riskOf(start({ store: interrupted(database.open(), when, forget) }));
    if (when === 'later') {
      expect(await stored('estimate')).toHaveLength(1);
      await forget();
    }
    expect(await Promise.all(['estimate', 'estimate_head', 'twins'].map(stored))).toEqual([[], [], []]);
    expect(await hindsight.audit.verify()).toMatchObject({ ok: true });
  });
});
