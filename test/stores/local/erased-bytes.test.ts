import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { createHindsight } from 'genkitx-hindsight';
import { expect, it, onTestFinished } from 'vitest';
import { scratchFile, scratchFolder } from '../../support/scratch.js';

const USERS = 30;

function usersInBytes(folder: string) {
  const bytes = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'latin1'));
  return new Set(Array.from(bytes.join().matchAll(/secret(\d+)x/g), ([, user]) => Number(user)));
}

it.each([1, 2, 3])("leaves none of a forgotten user's words in the file or its journal (seed %i)", async (seed) => {
  const folder = scratchFolder();
  const hindsight = createHindsight({ store: join(folder, 'memory.db') });
  onTestFinished(() => hindsight.close());
  const draft = fc.record({ user: fc.nat(USERS - 1), id: fc.nat(25), words: fc.nat(60), long: fc.nat(30) });
  const drafts = fc.sample(fc.noBias(draft), { seed, numRuns: USERS * 60 });
  for (let gone = 0; gone < USERS; gone++) {
    const round = drafts.slice(gone * 60, (gone + 1) * 60).filter(({ user }) => user >= gone);
    await hindsight.retainMany(
      round.map(({ user, id, words, long }) => ({
        category: 'support',
        userId: `u${user}`,
        id: `n${id}`,
        text: `secret${user}x `.repeat(1 + words * (long === 0 ? 20 : 1)),
        outcome: { label: 'seen', reason: `secret${user}x` },
      })),
    );
    await hindsight.forget({ userId: `u${gone}` });
    const found = usersInBytes(folder);
    expect([...found].filter((user) => user <= gone)).toEqual([]);
    expect(round.filter(({ user }) => user > gone && !found.has(user))).toEqual([]);
  }
});

it('uses the room of replaced notes again', async () => {
  const path = scratchFile();
  const sizeAfter = async (rounds: number) => {
    const hindsight = createHindsight({ store: path });
    for (let i = 0; i < rounds; i++) {
      await hindsight.retain({ category: 'support', id: 'a', text: 'word '.repeat(4000 + i) });
    }
    await hindsight.close();
    return statSync(path).size;
  };
  const early = await sizeAfter(5);
  expect(await sizeAfter(100)).toBeLessThan(early * 2);
});
