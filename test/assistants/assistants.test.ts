import { expect, it } from 'vitest';
import { down, machine } from '../stores/fallback/set-up.js';

it('keeps a correction that is made in an outage', async () => {
  const { hindsight, primary, recover } = machine();
  const deli = { category: 'merchants', userId: 'ann', key: 'Deli' };
  primary.fault = down;
  await hindsight.corrections.learn({ ...deli, value: 'Food' });
  expect(await hindsight.corrections.lookup(deli)).toBe('Food');
  expect(await recover()).toEqual({ pending: 0 });
  expect(await hindsight.corrections.lookup(deli)).toBe('Food');
});
