import fc from 'fast-check';
import type * as Package from 'genkitx-hindsight';
import type { Store } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { describe, expect, it } from 'vitest';
import { create, storeName } from '../databases/current.js';
import type { Database } from '../databases/database.js';
import { deadlineMs } from '../databases/fallback.js';
import { withClock } from '../support/own-clock.js';
import { scratchFile } from '../support/scratch.js';

const category = 'credit';
const slot = fc.constantFrom('1', '2', '3');
const person = fc.constantFrom('ann', 'bob');
const step = <Op extends string>(op: Op, weight: number) => ({
  weight,
  arbitrary: fc.record({ op: fc.constant(op), slot, person, ofRun: fc.boolean() }),
});
const steps = fc.array(
  fc.oneof(
    step('retain', 4),
    step('run', 3),
    step('outcome', 3),
    step('forget', 2),
    step('forget in a run', 2),
    step('burst', 1),
    step('outage', 1),
    step('hold', 2),
    step('land', 1),
    step('recover', 1),
    step('restart', 2),
  ),
  { minLength: 5, maxLength: 25, size: 'max' },
);

/** Opens one set of data again and again. `faulty` wraps the primary store, where there is a fallback. */
type Opener = (faulty: (primary: Store) => Store, loaded: typeof Package) => Store;

interface Expected {
  text: string;
  person: string;
  label?: string;
  waiting: boolean;
}

/** Compares a store with a map. PROPERTY_RUNS and PROPERTY_SEED widen the search. */
async function agreesWithModel(fresh: () => { open: Opener; database?: Database }, numRuns: number) {
  const { PROPERTY_RUNS = numRuns, PROPERTY_SEED = 1 } = process.env;
  await fc.assert(
    fc.asyncProperty(steps, async (script) => {
      const { open, database } = fresh();
      const model = new Map<string, Expected>();
      /** Ids whose outcome docs/stores.md leaves open: they changed hands, or were erased with a write on its way. */
      const unsure = new Set<string>();
      const held: (() => Promise<unknown>)[] = [];
      let state = 'up' as 'up' | 'down' | 'hold';
      let primary: Store | undefined;
      const faulty = (store: Store): Store => {
        // A late write lands on the server, whichever client is open by then.
        primary = store;
        const gate =
          <Args extends unknown[], T>(call: (...args: Args) => Promise<T>) =>
          async (...args: Args) => {
            if (state === 'down') throw new Error('connection reset');
            return call.apply(store, args);
          };
        return {
          apply: gate(async (writes: Parameters<Store['apply']>[0]) => {
            if (state === 'up') return store.apply(writes);
            state = 'down';
            // The keyring is written on a condition, which the server refuses once a later try has landed.
            const isConditional = writes.some((write) => 'ifRevision' in write && write.ifRevision !== undefined);
            held.push(async () =>
              primary?.apply(writes).catch((error) => {
                if (!isConditional || error.code !== 'conflict') throw error;
              }),
            );
            throw new Error('no answer');
          }),
          get: gate(store.get),
          list: gate(store.list),
          scan: gate(store.scan),
          count: gate(store.count),
          candidates: gate(store.candidates),
          erase: gate(store.erase),
          close: () => store.close(),
        };
      };
      const start = (loaded) => loaded.createHindsight({ store: open(faulty, loaded), deadlineMs });
      let hindsight = start(withClock(0));
      let skewed = false;
      const used = new Set<string>();
      const forget = async (person: string) => {
        await hindsight.forget({ subjectId: person });
        for (const [id, expected] of model) {
          if (expected.person === person && model.delete(id) && held.length > 0) unsure.add(id);
        }
      };
      const check = async (whole: boolean) => {
        const found = await hindsight.recall({ category, request: 'boat', limit: 200 });
        for (const { id, text, outcome } of found) {
          expect(text).toBe(model.get(id)?.text);
          if (whole && !unsure.has(id)) expect(outcome?.label).toBe(model.get(id)?.label);
        }
        const due = [...model].filter(([, { waiting }]) => whole || waiting).map(([id]) => id);
        expect(found.map(({ id }) => id)).toEqual(expect.arrayContaining(due));
        if (whole) expect((await hindsight.stats()).memories).toBe(model.size);
      };
      const recover = async () => {
        state = 'up';
        expect(await hindsight.flush()).toEqual({ pending: 0 });
        for (const expected of model.values()) expected.waiting = false;
      };
      const land = async () => {
        for (const write of held.splice(0).reverse()) await write();
      };
      try {
        for (const [i, { op, slot, person, ofRun }] of script.entries()) {
          const id = op === 'run' || (op === 'outcome' && ofRun) ? `run${slot}` : `note${slot}`;
          const before = model.get(id);
          // docs/stores.md: two writes to one id that cannot see each other go by their clocks.
          if (skewed && state === 'down' && used.has(id) && ['retain', 'run', 'outcome'].includes(op)) continue;
          if (op === 'retain' || op === 'run') {
            used.add(id);
            const scope = { category, subjectId: person };
            const [request, response] = [`boat ${id}`, `answer${i}`];
            const text = `${request}\n${response}`;
            if (op === 'retain') await hindsight.retain({ ...scope, id, text });
            else
              await hindsight.run(
                { ...scope, runId: id, request },
                async () => response,
                () => ({ response }),
              );
            if (before && before.person !== person) unsure.add(id);
            model.set(id, { text, person, label: before?.label, waiting: state === 'down' });
          } else if (op === 'outcome' && before) {
            before.label = `label${i}`;
            await hindsight.recordOutcome({ category, id, label: before.label });
          } else if (op === 'forget') await forget(person);
          else if (op === 'forget in a run') {
            const [subjectId, request] = [ofRun ? person : 'cyd', `boat during${i}`];
            await hindsight.run(
              { category, subjectId, runId: `during${i}`, request },
              () => forget(person),
              () => ({ response: 'ok' }),
            );
            if (!ofRun)
              model.set(`during${i}`, { text: `${request}\nok`, person: subjectId, waiting: state === 'down' });
          } else if (op === 'burst') {
            const ids = ['a', 'b', 'c'].map((each) => `burst${i}${each}`);
            const run = (runId) =>
              hindsight.run(
                { category, subjectId: person, runId, request: `boat ${runId}` },
                async () => 'ok',
                (response) => ({ response }),
              );
            await Promise.all(ids.map(run));
            for (const id of ids) model.set(id, { text: `boat ${id}\nok`, person, waiting: false });
          } else if (op === 'outage' && primary) state = 'down';
          else if (op === 'hold' && primary && state === 'up') state = 'hold';
          else if (op === 'land') await land();
          else if (op === 'recover') await recover();
          else if (op === 'restart') {
            await hindsight.close();
            skewed ||= slot !== '2';
            hindsight = start(withClock(60_000 * (Number(slot) - 2)));
          }
          await check(state !== 'down');
        }
        await recover();
        await land();
        await check(true);
        await recover();
        expect((await hindsight.audit.verify()).problems).toEqual([]);
        const records = (await database?.records()) ?? [];
        const decisions = records.filter(({ type }) => type === 'decision').sort((a, b) => a.at - b.at);
        // Only the trail's very last record can go unnoticed.
        await hindsight.forget({ subjectId: 'nobody' });
        for (const { key } of decisions.slice(decisions.length / 2).slice(0, 1)) {
          for (const gone of [key, ...records.filter(({ audit }) => audit === key).map((memory) => memory.key)])
            await database?.remove(gone);
          expect((await hindsight.audit.verify()).ok).toBe(false);
        }
      } finally {
        await hindsight.close();
      }
    }),
    { seed: Number(PROPERTY_SEED), numRuns: Number(PROPERTY_RUNS) },
  );
}

/** How many scripts are tried on the store alone, and behind a fallback. */
const RUNS = { memory: [30, 10], firestore: [2, 3], postgres: [6, 8] }[storeName] ?? [8, 4];

describe('under random writes, bursts, erasures, outages and restarts with other clocks, a simple model agrees with', () => {
  it('the store', () =>
    agreesWithModel(() => {
      const database = create();
      return { database, open: () => database.open() };
    }, RUNS[0]));

  it('the store behind a fallback in a file', () =>
    agreesWithModel(() => {
      const [database, path] = [create(), scratchFile()];
      const open = (faulty, { withFallback, localStore }) =>
        withFallback(faulty(database.open()), localStore({ path, volatile: false }), { deadlineMs });
      return { database, open };
    }, RUNS[1]));

  if (storeName === 'memory') {
    it('the store behind a fallback in memory, which is quick enough for many more scripts', () =>
      agreesWithModel(() => {
        const [primary, local] = [memoryStore(), memoryStore()];
        return { open: (faulty, { withFallback }) => withFallback(faulty(primary), local) };
      }, 40));
  }
});
