import { z } from 'genkit';
import type { App } from '../app.js';
import type { Callable } from '../callable.js';
import { text } from '../case.js';
import { askAnyway } from './ask-anyway.js';
import { signedIn } from './signed-in.js';

const MERCHANTS = 'merchants';

const Category = z
  .enum(['Food', 'Transport', 'Housing', 'Health', 'Leisure', 'Miscellaneous'])
  .describe(
    'Food: groceries, supermarket, restaurant, cafe; Transport: fuel, train, taxi, parking; Housing: rent, energy, ' +
      'water, repairs; Health: pharmacy, doctor, dentist; Leisure: cinema, games, gym, hotel; Miscellaneous: the rest',
  );
type Category = z.infer<typeof Category>;

const Merchant = z.object({ merchant: text(120) });
const Filed = z.object({ category: Category, source: z.enum(['correction', 'model']) });

const Correction = Merchant.extend({ category: Category });

const Receipt = Merchant.extend({ items: text(2000).optional() });

export interface Receipts {
  copilotCorrection: Callable<typeof Correction, unknown>;
  copilotReceipt: Callable<typeof Receipt, z.infer<typeof Filed>>;
}

export function defineReceipts(app: App): Receipts {
  const { ai, hindsight } = app;

  /** A second correction of a merchant replaces the first. */
  const copilotCorrection = ai.defineFlow(
    { name: 'copilotCorrection', inputSchema: Correction },
    ({ merchant, category }): Promise<void> =>
      hindsight.corrections.learn({ ...signedIn(app), category: MERCHANTS, key: merchant, value: category }),
  );

  const copilotReceipt = ai.defineFlow(
    { name: 'copilotReceipt', inputSchema: Receipt, outputSchema: Filed },
    async ({ merchant, items }, { abortSignal }): Promise<z.infer<typeof Filed>> => {
      const corrected = await hindsight.corrections
        .lookup<Category>({ ...signedIn(app), category: MERCHANTS, key: merchant })
        .catch((error: unknown): void => console.warn(`Filing a receipt without the user's corrections: ${error}`));
      if (corrected) return { category: corrected, source: 'correction' };

      const { category } = await askAnyway(app, {
        category: MERCHANTS,
        task: 'File one receipt, given as its merchant and items, under a category of spending.',
        request: items ? `${merchant}: ${items}` : merchant,
        schema: Filed.pick({ category: true }),
        signal: abortSignal,
      });
      return { category, source: 'model' };
    },
  );

  return { copilotCorrection, copilotReceipt };
}
