import { expect, onTestFinished, test, vi } from 'vitest';
import { SCENARIOS } from '../../flows/scenarios/index.js';
import { scratchFile } from '../support/scratch.js';
import { testApp } from './load-flows.js';

const changes = (label) => (steps) =>
  expect(steps[2].shown[label].split(':')[0]).not.toBe(steps[0].shown[label].split(':')[0]);

const SHOWS = {
  aml: (steps) => {
    changes('decision')(steps);
    expect(steps.slice(3).map(({ shown }) => shown.decision.split(':')[0])).toEqual(['clear', 'report', 'report']);
  },
  expenses: changes('decision'),
  market: changes('decision'),
  advisor: (steps) =>
    expect(steps.map(({ shown }) => shown.recalled !== 'nothing')).toEqual([false, true, true, false]),
  diligence: changes('raised'),
  support: (steps) => expect(steps[2].shown.order).not.toBe(steps[0].shown.order),
  copilot: (steps) =>
    expect(steps.slice(0, 3).map(({ shown }) => shown.category === 'Food')).toEqual([false, true, false]),
};

test('each scenario shows what memory changes, and shows the same on a second start', async () => {
  const store = scratchFile();
  const logged = vi.spyOn(console, 'error');
  onTestFinished(() => logged.mockRestore());
  for (const [name, load] of SCENARIOS) {
    for (const _start of [1, 2]) {
      const steps = [];
      const app = await testApp({ HINDSIGHT_STORE: store });
      for await (const step of (await load())(app, store)) steps.push(step);
      SHOWS[name](steps);
    }
  }
  expect(logged.mock.calls).toEqual([]);
});
