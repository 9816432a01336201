import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import type { App } from '../app.js';
import { newTenant, type Step } from '../scenarios/step.js';
import { demoShop } from './demo-shop.js';
import { defineSupportFlow } from './flow.js';
import { CATEGORIES } from './memory.js';

const DAY_MS = 86_400_000;

export async function* scenario({ ai }: App): AsyncGenerator<Step> {
  // Its own clock and store, since the demo shop is new at each start too.
  let now = Date.now() - DAY_MS;
  const hindsight = createHindsight({ store: memoryStore(), categories: CATEGORIES, now: () => new Date(now) });
  const tenantId = newTenant();
  const shop = demoShop();
  const support = defineSupportFlow(ai, { hindsight, shops: new Map([[tenantId, shop]]) });
  const asShop = { context: { auth: { tenantId } } };

  async function step(title: string, customerId: string, said: string): Promise<Step> {
    const { result } = await support({ customerId, message: said }, asShop);
    const { reply, order = 'none', incident = 'none', refund } = result;
    const refunded = shop.orders.reduce((sum, each) => sum + each.refunded, 0);
    const money = refund && { refund, 'shop paid': `${refunded} USD` };
    return { title, said, shown: { reply, order, incident, ...money } };
  }

  yield await step('Without memory, nothing says which order is meant', 'customer-1', 'Where is my replacement?');
  await hindsight.forget({ tenantId, userId: 'customer-1' });

  const replacement = shop.orders.splice(1, 1);
  yield await step('A customer reports a problem', 'customer-1', 'My teapot came cracked. Please send a replacement.');
  // The shop sends the replacement overnight.
  shop.orders.splice(1, 0, ...replacement);
  now += DAY_MS;
  yield await step(
    'The next day, memory names the order and the shop its state',
    'customer-1',
    'Where is my replacement?',
  );

  yield await step('One late parcel is no incident', 'customer-3', 'My parcel is late.');
  for (const customerId of ['customer-4', 'customer-5', 'customer-6', 'customer-7']) {
    await support({ customerId, message: 'My parcel is overdue.' }, asShop);
  }
  yield await step('After five customers, the next is told that it is known', 'customer-8', 'My parcel is late.');

  yield await step('A refund is checked by the server, and paid', 'customer-2', 'The mug is broken. Please refund it.');
  yield await step('Asked for again, it is not paid again', 'customer-2', 'Please refund the mug.');
}
