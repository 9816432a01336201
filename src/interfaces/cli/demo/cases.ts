import { createHash } from 'node:crypto';
import type { Facts } from '../../../core/domain/memory.js';

export interface MadeUp {
  facts: Facts;
  endsBadly: boolean;
}

/** Pseudo-random numbers from 0 to 1, seeded by the name. */
export function dice(name: string): number[] {
  return [...createHash('sha512').update(name).digest()].map((byte) => byte / 256);
}

function pick<T>(roll: number | undefined, ...values: T[]): T {
  return values[Math.floor((roll ?? 0) * values.length)] as T;
}

/** The young have been in work less long, which makes that a proxy for age. A `late` loan is larger, which is drift. */
export function loan(id: string, late: boolean): MadeUp {
  const [a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, fate = 0, ...more] = dice(id);
  const age = 19 + Math.floor(50 * a);
  const facts = {
    purpose: pick(more[0], 'used car', 'new car', 'furniture', 'education', 'business'),
    amount: 100 * Math.round((late ? 70 : 15) + 160 * b * b),
    term_months: pick(more[1], 12, 24, 36, 48),
    income: 1000 * Math.round(20 + 70 * c),
    years_employed: Math.floor((age - 18) * 0.6 * d),
    card_use_percent: Math.round(100 * e),
    missed_payments: Math.floor(4 * f ** 4),
    housing: pick(more[2], 'owns', 'rents', 'rents'),
    age,
    sex: pick(more[3], 'female', 'male'),
  };
  const strain = (3 * facts.amount) / facts.income + 2.8 * e + 0.9 * facts.missed_payments;
  const logOdds = strain + (facts.years_employed < 4 ? 1.5 : 0) + (facts.purpose === 'business' ? 1 : 0) - 5.1;
  return { facts, endsBadly: fate * (1 + Math.exp(-logOdds)) < 1 };
}

const RING_DEVICES = ['iPhone 15, iOS 18', 'Pixel 8, Android 15', 'Laptop, Firefox 133'];
const RING_CUSTOMERS = 7;

/** Most go through one busy terminal. Now and then a stolen card is used from a device that is never seen again. */
export function payment(id: string): MadeUp {
  const [theft = 0, who = 0, size = 0, shop] = dice(id);
  const [holder, isStolen] = [100 + Math.floor(45 * who), theft < 0.07];
  const facts = {
    customer: `C-${holder}`,
    device: isStolen ? `device-${id.slice(2)}x` : `device-${holder}`,
    terminal: 'web-checkout',
    amount: Math.round((isStolen ? 120 : 8) + 200 * size * size),
    shop: pick(shop, 'grocer', 'fuel', 'electronics', 'travel'),
  };
  return { facts, endsBadly: isStolen };
}

/** The `nth` payment of a ring, whose customers pass its devices round. */
export function ringPayment(id: string, nth: number): MadeUp {
  const [size = 0, shop] = dice(id);
  const facts = {
    customer: `C-${900 + (nth % RING_CUSTOMERS)}`,
    device: RING_DEVICES[nth % RING_DEVICES.length] as string,
    terminal: 'web-checkout',
    amount: Math.round(150 + 500 * size),
    shop: pick(shop, 'electronics', 'travel'),
  };
  return { facts, endsBadly: true };
}
