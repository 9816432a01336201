import { expect, it } from 'vitest';
import { sampleRows } from '../../src/analysis/monitoring/sample.js';
import { countCases, selectCases } from '../../src/stores/case-queries.js';

it('samples a burst as evenly as the quiet years around it, and reads little more than it keeps', async () => {
  const rows = Array.from({ length: 20_000 }, (_, i) => ({
    category: 'c',
    key: `${i}`,
    caseKey: `${i}`,
    revision: `${i}`,
    at: i < 5000 ? i * 36e5 : 2e10 + i,
    outcomes: [],
  }));
  let read = 0;
  const store = {
    remote: true,
    countCases: async (query) => countCases(rows, query),
    cases: async (query) => {
      const found = selectCases(rows, query);
      read += found.length;
      return found;
    },
  };
  const sample = await sampleRows(store, { category: 'c' }, rows.length);
  expect(new Set(sample.map(({ key }) => key)).size).toBe(sample.length);
  for (const quarter of [0, 1, 2, 3]) {
    const own = sample.filter(({ key }) => Math.floor(key / 5000) === quarter).length;
    expect(Math.abs(own - 500)).toBeLessThan(100);
  }
  expect(read).toBeLessThan(2050);
});
