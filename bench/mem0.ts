import { join } from 'node:path';
import { createHindsight } from 'genkitx-hindsight';
import { banking77, textsFrom } from './data.js';
import { precomputedMiniLm } from './embeddings.js';
import { buildOnce, filledStore, inStoresFolder } from './kept-stores.js';
import { type BenchOptions, mean, median, printTable } from './measure.js';
import { Mem0Peer } from './peers/mem0-peer.js';

const category = 'support';
const WARM_UP = 300;
/** Mem0 takes seconds for each query at the larger size. 77 is one for each intent. */
const SIZES = [
  { size: 10_003, asked: 77 },
  { size: 100_000, asked: 5 },
];

type Answer = { ms: number; right: number };

/** The top 4 from Mem0 and from Hindsight, in turns, over the same texts and the same MiniLM vectors. */
export async function mem0({ data }: BenchOptions): Promise<void> {
  const { history, queries } = banking77(data);
  const texts = textsFrom(data);
  const embedder = await precomputedMiniLm([...history, ...queries].map(({ text }) => text));
  await inStoresFolder(async (stores) => {
    for (const { size, asked } of SIZES) {
      const folder = join(stores, `mem0-${size}`);
      await buildOnce(folder, async () => {
        const filling = new Mem0Peer(folder, embedder);
        await filling.fill(size, texts.history).finally(() => filling.close());
      });
      const hindsight = await filledStore(
        join(stores, `minilm-${size}`),
        size,
        (i) => ({ category, id: `${i}`, text: texts.history(i) }),
        { embedder },
      );
      const instances = { Hindsight: hindsight, 'Hindsight, no embedder': createHindsight({ store: hindsight.store }) };
      const ours = Object.entries(instances).map(([system, instance]) => ({
        system,
        instance,
        answers: [] as Answer[],
      }));
      const peer = new Mem0Peer(folder, embedder);
      const theirs: Answer[] = [];
      try {
        for (const { instance } of ours)
          for (let i = 0; i < WARM_UP; i++) await instance.recall({ category, request: texts.history(i * 31) });
        await peer.search(texts.history(0));
        for (let i = 0; i < asked; i++) {
          // The file is sorted by intent, so even steps cover them evenly.
          const { text, intent } = queries[Math.floor((i * queries.length) / asked)]!;
          const shareOf = (rows: number[]): number =>
            rows.filter((row) => history[row % history.length]!.intent === intent).length / 4;
          const { ms, found } = await peer.search(text);
          theirs.push({ ms, right: shareOf(found) });
          // The first after Mem0 finds the processor's caches cold, so the two take turns at that.
          for (const { instance, answers } of i % 2 === 0 ? ours : ours.toReversed()) {
            const start = performance.now();
            const memories = await instance.recall({ category, request: text });
            answers.push({ ms: performance.now() - start, right: shareOf(memories.map(({ id }) => Number(id))) });
          }
        }
      } finally {
        peer.close();
        await hindsight.close();
      }
      const rows = [{ system: 'Mem0', answers: theirs }, ...ours].map(({ system, answers }) => ({
        system,
        'median ms': median(answers.map(({ ms }) => ms)),
        'times as fast': median(theirs.map(({ ms }) => ms)) / median(answers.map(({ ms }) => ms)),
        'share with the right intent': mean(answers.map(({ right }) => right)),
      }));
      printTable(`${size.toLocaleString('en')} memories, ${asked} queries`, rows);
    }
  });
}
