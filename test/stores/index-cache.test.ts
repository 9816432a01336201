import { expect, it } from 'vitest';
import { PartitionIndex } from '../../src/memory/search/index/partition-index.js';
import { IndexCache } from '../../src/stores/index-cache.js';
import { fakeClock, waitFor } from './fallback/set-up.js';

it('starts a read of its own behind one that hangs, even where the timer fires early', async () => {
  fakeClock();
  const cache = new IndexCache();
  const held = { index: new PartitionIndex() };
  void cache.inTurn('p', () => new Promise(() => undefined), 5000);
  expect((await waitFor(cache.inTurn('p', async () => held, 5000))).value).toBe(held);
});
