import { join } from 'node:path';
import { createHindsight, localStore, type Memory, type Store } from 'genkitx-hindsight';
import { serveDashboard } from 'genkitx-hindsight/dashboard';
import type { Write } from '../src/core/ports/store.js';
import { nextRevision } from '../src/core/records/revision.js';
import { flagWrites } from '../src/memory/learning/flags.js';
import { outcomeWrites } from '../src/memory/learning/verdicts.js';
import { memoryRecord, NOTE_CLAIM } from '../src/memory/records.js';
import { logWrites } from '../src/routing/log.js';
import { type BenchOptions, inScratchFolder, median, millisecondsOf, printTable, race } from './measure.js';

const YEAR_MS = 365 * 86_400_000;
const BATCH = 1000;
const PURPOSES = ['car', 'furniture', 'education', 'business', 'repairs', 'television', 'holiday'];
const VIEWS = {
  overview: '',
  memories: 'memories',
  'memories, by category, date and flag': `memories?category=credit&flag=flagged&to=${new Date(Date.now() - YEAR_MS / 2).toISOString().slice(0, 10)}`,
  search: 'memories?category=credit&q=furniture,+24+months',
  'search that matches nothing': 'memories?category=credit&q=car,+g0137',
  decision: 'decision?category=credit&id=shown',
  review: 'review',
  lessons: 'lessons',
  incidents: 'incidents',
  routing: 'routing',
};

/** Notes have no confidence, flag or cost, and real runs would take long, so this writes what runs leave behind. */
function writesOf(i: number, at: number): Write[] {
  const purpose = PURPOSES[i % PURPOSES.length]!;
  const issues = i % 5 === 0 ? [{ code: 'low_confidence', message: 'Confidence was low.' }] : [];
  const memory: Memory = {
    id: `case-${i}`,
    tenantId: 'default',
    category: 'credit',
    kind: 'interaction',
    trust: 'model',
    at: new Date(at).toISOString(),
    text: `Loan of ${(i * 7919) % 20_000} for ${purpose} over ${6 + (i % 53)} months`,
    facts: { purpose },
    decision: 'approve',
    confidenceScore: 0.5 + (i % 49) / 100,
    reflection: { issues, improvements: [], needsReview: issues.length > 0 },
  };
  const correct = purpose !== 'business';
  const events = i % 5 === 1 ? [{ id: nextRevision(), at, body: JSON.stringify({ correct }), correct }] : [];
  const attempts = [{ model: 'small', tier: 'fast', success: true, cost: 0.001 }];
  const call = { runId: memory.id, at: memory.at, attempts, success: true, cost: 0.001, topTierCost: 0.01 };
  return [
    { op: 'put', record: { ...memoryRecord(memory, nextRevision(), NOTE_CLAIM), events } },
    ...flagWrites(memory, false),
    ...outcomeWrites(memory, events),
    ...(i % 5 === 2 ? logWrites('default', [], { ...call, complexity: 'SIMPLE', reason: 'rules' }) : []),
  ];
}

async function served(
  store: Store,
  size: number,
): Promise<{ show(view: string): Promise<void>; close(): Promise<void> }> {
  const start = Date.now() - YEAR_MS;
  for (let from = 0; from < size; from += BATCH) {
    const batch = Array.from({ length: BATCH }, (_, i) =>
      writesOf(from + i, start + Math.floor(((from + i) / size) * YEAR_MS)),
    );
    await store.apply(batch.flat());
    await new Promise(setImmediate);
  }
  const hindsight = createHindsight({ store });
  await hindsight.run({ category: 'credit', request: 'Loan of 4200 for furniture', runId: 'shown' }, async () => 'Yes');
  for (let user = 0; user < 5; user++)
    await hindsight.incidents.report({ category: 'credit', userId: `user-${user}`, kind: 'late' });
  const server = await serveDashboard({ hindsight, port: 0 });
  return {
    async show(view: string): Promise<void> {
      const response = await fetch(server.url + view);
      const page = await response.text();
      if (!response.ok || page.includes('class="empty"')) throw new Error(`/${view} failed or is empty: ${page}`);
    },
    close: () => server.close().then(hindsight.close),
  };
}

export async function dashboard({ rows: size = 100_000 }: BenchOptions): Promise<void> {
  await inScratchFolder(async (folder) => {
    const small = await served(localStore({ path: join(folder, 'small.db') }), size / 10);
    const large = await served(localStore({ path: join(folder, 'large.db') }), size);
    const rows = [];
    for (const [name, view] of Object.entries(VIEWS)) {
      const first = await millisecondsOf(() => large.show(view));
      const times = await race(60, { small: () => small.show(view), large: () => large.show(view) });
      const [few, many] = [median(times.small), median(times.large)];
      rows.push({ view: name, 'a tenth': few, all: many, ratio: many / few, 'first visit, all': first });
    }
    await Promise.all([small.close(), large.close()]);
    printTable(`Milliseconds for a page, with ${size.toLocaleString('en')} memories and with a tenth of them`, rows);
  });
}
