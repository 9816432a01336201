import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it } from 'vitest';
import { forwarding } from '../../../src/core/ports/forwarding.js';
import { fakeClock, settle, waitFor } from './set-up.js';

it.each([true, false])(
  'with no fallback, a write that lands late stays unless its person was erased (%s)',
  async (erased) => {
    fakeClock();
    const database = memoryStore();
    let land = () => {};
    const landing = new Promise<void>((resolve) => {
      land = resolve;
    });
    const slow = forwarding(database, async (send, { method }) => {
      if (method === 'apply') await landing;
      return send(database);
    });
    const [here, elsewhere] = [{ ...slow, remote: true }, database].map((store) => createHindsight({ store }));
    const loan = { category: 'chat', request: 'boat loan' };
    expect((await waitFor(here.run({ ...loan, subjectId: 'ann' }, async () => 'yes'))).value.stored).toBe('none');
    if (erased) await elsewhere.forget({ subjectId: 'ann' });
    land();
    await settle();
    expect(await elsewhere.recall(loan)).toHaveLength(erased ? 0 : 1);
  },
);
