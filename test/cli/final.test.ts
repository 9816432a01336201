import { expect, test } from 'vitest';
import { cli, decide, using, workspace } from './set-up.js';

test('override takes a name and several reasons, and notice prints them', async () => {
  const { store, config, run } = workspace();
  await using(store, (hindsight) => decide(hindsight, 'bob', { caseId: 'L-1' }));
  const loan = ['--config', config(), '--category', 'credit', '--case', 'L-1'];
  const declined = [...loan, '--decision', 'decline', '--reasons', 'No payslip, no contract', '--reasons', 'Arrears'];
  expect(await run('override', ...declined)).toMatchObject({ code: 2, err: expect.stringContaining('by: Required') });
  expect((await run('override', ...declined, '--by', 'a.smith')).json).toMatchObject({ decidedBy: 'person' });
  const { out } = await cli('notice', ...loan, '--format', 'text', '--store', store);
  expect(out).toMatch(/Decision: decline\n.*\n- No payslip, no contract\n- Arrears\n$/s);
});
