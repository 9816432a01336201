import { createInterface } from 'node:readline';
import { createHindsight } from 'genkitx-hindsight';

// For each line of input it starts a payment whose model never answers, and prints the velocity that the run was given.
const hindsight = createHindsight({ categories: { fraud: { links: ['card'] } } });
for await (const _ of createInterface({ input: process.stdin })) {
  void hindsight.run({ category: 'fraud', request: 'Payment', facts: { card: 'C1' } }, (_context, { links }) => {
    console.log(links[0].cases.hour);
    return new Promise(() => undefined);
  });
}
