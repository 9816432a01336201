import { createHash } from 'node:crypto';
import type { Facts } from '../../../core/domain/memory.js';

export interface MadeUp {
  facts: Facts;
  endsBadly: boolean;
}

/** Numbers from 0 to 1 that depend on nothing but the name. */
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

/** One payment in ten comes from a ring's two devices, on other people's cards. */
export function payment(id: string): MadeUp {
  const [ring = 0, who = 0, size = 0, ...more] = dice(id);
  const [holder, isRing] = [Math.floor(40 * who), ring < 0.1];
  const facts = {
    card: `card-${holder}`,
    device: isRing ? pick(more[0], 'device-90', 'device-91') : `device-${holder}`,
    amount: Math.round((isRing ? 120 : 8) + 200 * size * size),
    shop: pick(more[1], 'grocer', 'fuel', 'electronics', 'travel'),
  };
  return { facts, endsBadly: isRing };
}
