import { expect, it } from 'vitest';
import { scoreOf } from '../../src/analysis/comparison/score.js';

const TRIALS = 400;

/** `turns` is the chance that the candidate decides a good case, and a bad one, otherwise. */
it.each([
  { name: 'many changes', cases: 200, bad: 0.3, turns: [0.15, 0.4], price: 5 },
  { name: 'few changes', cases: 300, bad: 0.2, turns: [0.01, 0.04], price: 5 },
  { name: 'rare and costly bad cases', cases: 500, bad: 0.01, turns: [0.02, 0.4], price: 50 },
  { name: 'few cases', cases: 30, bad: 0.2, turns: [0.1, 0.4], price: 5 },
  { name: 'changes both ways', cases: 200, bad: 0.1, turns: [0.06, 0.2], price: 10, declined: 0.3 },
  { name: 'a price for each case', cases: 400, bad: 0.05, turns: [0.03, 0.3], price: 20, varies: true },
])('covers the true difference about 95% of the time, with $name', ({ cases, bad, turns, price, ...more }) => {
  const { declined = 0, varies } = more;
  let state = 7;
  const random = () => {
    state = (state * 16_807) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const truth = (1 - 2 * declined) * ((1 - bad) * turns[0] - bad * turns[1] * price);
  let covered = 0;
  for (let trial = 0; trial < TRIALS; trial++) {
    const drawn = Array.from({ length: cases }, () => {
      const [isBad, recorded] = [random() < bad, random() < declined];
      const costs = { acceptedBad: price * (varies ? -Math.log(random()) : 1), declinedGood: 1 };
      return { bad: isBad, costs, recorded, candidate: recorded !== random() < turns[Number(isBad)] };
    });
    const { low, high } = scoreOf(drawn).cost;
    covered += Number(low <= truth && truth <= high);
  }
  expect(covered / TRIALS).toBeGreaterThan(0.92);
  expect(covered / TRIALS).toBeLessThan(1);
});
