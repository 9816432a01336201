// What the local file and Postgres are both held to, beyond the contract.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';
import fc from 'fast-check';
import { createHindsight, type Store } from 'genkitx-hindsight';
import { expect, onTestFinished } from 'vitest';
import { memoriesTag } from '../../../src/core/domain/scope.js';
import { nextRevision } from '../../../src/core/records/revision.js';
import { memoryRecord } from '../../../src/memory/records.js';
import { countCases } from '../../../src/stores/case-queries.js';
import { caseRow } from '../../../src/stores/case-row.js';
import { put } from '../../../src/testing/contract/calls.js';
import { ASKED_AT, answers, categories, SECRET, tenantId, withoutYoung } from '../../formats/0.2.0/desk.js';
import { bundled } from '../../support/bundled.js';

const MIGRATOR = await bundled(new URL('./migrator.ts', import.meta.url));
const keptFile = (name) => readFileSync(new URL(`../../formats/0.2.0/secret/${name}`, import.meta.url));

export const kept = (name) => brotliDecompressSync(keptFile(`${name}.br`));

/** How a process that migrates ends: with a signal, or with a code. */
export async function migrateInChild(target, statements = Number.POSITIVE_INFINITY) {
  const child = spawn(process.execPath, [MIGRATOR, JSON.stringify(target), `${statements}`], { stdio: 'inherit' });
  const [code, signal] = await once(child, 'close');
  return signal ?? code;
}

export async function expectKeptAnswers(store: Store, name: string) {
  const { stored, verified } = JSON.parse(keptFile('answers.json'));
  const hindsight = createHindsight({
    store,
    secret: SECRET,
    categories,
    deadlineMs: 60_000,
    now: () => new Date(ASKED_AT),
  });
  onTestFinished(() => hindsight.close());
  const { checked, checkpoint } = verified[name];
  expect(await hindsight.audit.verify({ tenantId, checkpoint })).toMatchObject({ ok: true, checked });
  expect(await answers(hindsight)).toEqual(withoutYoung(stored));
}

const ROWS = 1500;
const category = memoriesTag('default', 'fraud');
const busy = { category, fact: { name: 'terminal', values: ['T'] } };
const labelled = (at, label) => ({ id: nextRevision(), at, body: JSON.stringify({ label }) });

/** A third of them share one instant, and some cases have rows that lie far apart. */
function payment(i, about = {}) {
  const at = new Date(i % 3 === 0 ? 700 : i).toISOString();
  const caseId = `c${i % 100 === 1 ? i % 700 : i}`;
  const memory = { tenantId: 'default', category: 'fraud', id: `p${i}`, kind: 'note', text: 'paid', at, caseId };
  const record = memoryRecord({ ...memory, facts: { terminal: 'T' }, ...about }, nextRevision(), 'note');
  return { ...record, events: i % 7 === 0 ? [labelled(i + 50, 'fraud')] : [] };
}

/** `cached` tells how many spans of counts the database holds. */
export async function expectExactLargeCounts(open: () => Store, cached: () => Promise<number>) {
  const [writer, reader] = [open(), open()];
  onTestFinished(() => Promise.all([writer.close(), reader.close()]));
  await put(writer, ...Array.from({ length: ROWS }, (_, i) => payment(i)));
  const time = fc.nat(ROWS);
  const rounds = fc.array(fc.record({ i: fc.nat(ROWS / 10 - 1), a: time, b: time }), { minLength: 12, maxLength: 12 });
  for (const [round, { i, a, b }] of fc.sample(fc.noBias(rounds), { seed: 1, numRuns: 1 })[0].entries()) {
    const queries = [
      { ...busy, by: ['label'] },
      { ...busy, by: ['label'], since: Math.min(a, b), until: Math.max(a, b) },
      { ...busy, by: ['label'], knownBy: a },
      { ...busy, labels: [null], until: b },
    ];
    const write = [
      { op: 'append', key: payment(i * 10 + 1).key, event: labelled(b, 'fine') },
      { op: 'put', record: payment(ROWS + round, { at: new Date(a).toISOString(), caseId: `c${b}` }) },
      { op: 'put', record: payment(i * 10 + 2, { facts: { terminal: 'U' } }) },
      { op: 'drop', key: payment(i * 10 + 3).key },
    ][round % 4];
    // The first counts race with the write, as they index the fact and fill the cache.
    await Promise.all([...queries.map((query) => reader.countCases(query)), writer.apply([write])]);
    const rows = (await writer.scan({ limit: 2 * ROWS })).flatMap((record) => caseRow(record) ?? []);
    for (const query of queries)
      expect(new Set(await reader.countCases(query))).toEqual(new Set(countCases(rows, query)));
    expect(await cached()).toBeGreaterThan(2);
  }
}
