import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createHindsight, type Hindsight, localStore, type Store } from 'genkitx-hindsight';
import { trailTag } from '../src/audit/loose-ends.js';
import type { AuditTrail } from '../src/core/runtime.js';
import { instanceOn } from '../src/instance/instance.js';
import { createRuntime } from '../src/instance/settings.js';
import { fill, type Texts, textsFrom } from './data.js';
import { type BenchOptions, cpuMillisecondsOf, inScratchFolder, mean, median, printTable, race } from './measure.js';

type Row = Record<string, string | number>;

const RUNS = Number(process.env.BENCH_RUNS ?? 100_000);
const MEMORIES = Math.ceil(RUNS / 10);
const ROUNDS = Math.min(1000, MEMORIES);
/** A tenant has one trail, so small categories change nothing but the time that it takes to fill. */
const RUNS_PER_CATEGORY = 500;
const SAMPLE_EVERY_PAGES = 5;
const MIB = 2 ** 20;
const secret = 'the secret of this benchmark';

export async function audit({ data }: BenchOptions): Promise<void> {
  const texts = textsFrom(data);
  await inScratchFolder((folder) => costOfRecord(folder, texts));
  await inScratchFolder((folder) => verification(join(folder, 'hindsight.db'), texts));
}

async function decide(hindsight: Hindsight, request: string, i: number, category = 'support'): Promise<void> {
  const { stored } = await hindsight.run(
    { category, subjectId: `customer-${i}`, request },
    async () => 'Sent to the team.',
    (response: string) => ({ response, confidenceScore: 0.9, decision: 'answer' }),
  );
  if (stored !== 'primary') throw new Error(`Run ${i} was not stored.`);
}

/** The same wrapper with no trail: it reads no ends, seals nothing, and writes only the memory. */
function unaudited(path: string): Hindsight {
  const runtime = createRuntime({ store: path, secret });
  const trail: AuditTrail = {
    closeEnds: async () => undefined,
    closeAll: async () => 0,
    catchUp: async () => undefined,
    append: (...[, , alongside = []]: Parameters<AuditTrail['append']>) => runtime.store.apply(alongside),
  };
  return instanceOn({ ...runtime, trail });
}

async function costOfRecord(folder: string, texts: Texts): Promise<void> {
  const paths = { audited: join(folder, 'audited.db'), bare: join(folder, 'bare.db') };
  const store = localStore({ path: paths.audited });
  const [audited, bare] = [createHindsight({ store, secret }), unaudited(paths.bare)];
  for (const each of [audited, bare])
    await fill(each, MEMORIES, (i) => ({ category: 'support', subjectId: `earlier-${i}`, text: texts.history(i) }));
  const runs = { audited: 0, bare: 0 };
  const contenders = {
    audited: (): Promise<void> => decide(audited, texts.query(runs.audited), runs.audited++),
    bare: (): Promise<void> => decide(bare, texts.query(runs.bare), runs.bare++),
  };
  const wall = await race(ROUNDS, contenders);
  const busy = await race(Math.ceil(ROUNDS / 2), contenders, cpuMillisecondsOf);
  const row = (ms: string, times: typeof wall, of: (values: number[]) => number): Row => ({
    ms,
    'without the record': of(times.bare),
    'with it': of(times.audited),
    'added, %': 100 * (of(times.audited) / of(times.bare) - 1),
    'share of the run, %': 100 * (1 - of(times.bare) / of(times.audited)),
  });
  printTable(`The decision record in a wrapped run over ${MEMORIES} memories (${texts.source})`, [
    row('median', wall, median),
    row('mean', wall, mean),
    row('median CPU time', busy, median),
  ]);
  const records = await store.list({ tag: trailTag('default'), limit: ROUNDS, order: 'newest' });
  await Promise.all([audited.close(), bare.close()]);
  printTable("Mean bytes of a run's decision record", [
    {
      'as JSON': mean(records.map((record) => Buffer.byteLength(JSON.stringify(record)))),
      'of which context': mean(records.map(({ quotes = [] }) => Buffer.byteLength(JSON.stringify(quotes)))),
      'in the file': (statSync(paths.audited).size - statSync(paths.bare).size) / runs.audited,
    },
  ]);
}

async function verification(path: string, texts: Texts): Promise<void> {
  const rows: Row[] = [];
  let runs = 0;
  for (const size of [MEMORIES, RUNS]) {
    const writer = createHindsight({ store: path, secret });
    for (; runs < size; runs++) {
      await decide(writer, texts.history(runs), runs, `support-${Math.floor(runs / RUNS_PER_CATEGORY)}`);
      if (runs % 100 === 0) await new Promise(setImmediate);
    }
    await writer.close();
    let heads = 0;
    const verify = async (store: Store): Promise<void> => {
      const reader = createHindsight({ store, secret });
      const { ok, checked, checkpoint } = await reader.audit.verify();
      await reader.close();
      if (!ok || checked !== size) throw new Error(`Of ${size} records, ${checked} were checked, and ok is ${ok}.`);
      heads = checkpoint.heads.length;
    };
    const memory = await peaksOf(localStore({ path }), verify);
    const ms = await cpuMillisecondsOf(() => verify(localStore({ path })));
    rows.push({ records: size, 'CPU seconds': ms / 1000, 'µs a record': (ms * 1000) / size, ...memory, heads });
  }
  printTable('audit.verify', rows);
}

/** Collecting garbage between pages takes time, so this is a pass of its own. */
async function peaksOf(store: Store, read: (store: Store) => Promise<void>): Promise<Row> {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  const sample = async (): Promise<NodeJS.MemoryUsage> => {
    // Native memory is freed in the turn after its object is collected.
    for (let pass = 0; pass < 2; pass++) {
      collect();
      await sleep(1);
    }
    return process.memoryUsage();
  };
  const samples = [await sample()];
  const list = store.list.bind(store);
  let pages = 0;
  store.list = async (...given: Parameters<Store['list']>): ReturnType<Store['list']> => {
    const page = await list(...given);
    if (page.length > 1 && pages++ % SAMPLE_EVERY_PAGES === 0) samples.push(await sample());
    return page;
  };
  await read(store);
  const growth = (name: 'heapUsed' | 'rss'): number =>
    (Math.max(...samples.map((each) => each[name])) - samples[0]![name]) / MIB;
  return { 'heap added, MiB': growth('heapUsed'), 'RSS added, MiB': growth('rss') };
}
