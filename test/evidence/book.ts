/** Numbers from 0 to 1 that are the same in every run. */
export function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export const DAY = 86_400_000;

/** Made-up loans, whose risk rises with debt and with an overdrawn account, and with nothing else. */
export function loans(length: number, seed = 7) {
  const random = seeded(seed);
  const pick = (...values) => values[Math.floor(random() * values.length)];
  return Array.from({ length }, () => {
    const facts = {
      debt: Math.round(random() * 100),
      account: pick('overdrawn', 'in credit', 'none'),
      amount: 1000 + Math.round(random() * 9000),
      purpose: pick('car', 'boat', 'house', 'school'),
      region: pick('north', 'south', 'east', 'west'),
    };
    const risk = 1 / (1 + Math.exp(3.2 - facts.debt / 25 - (facts.account === 'overdrawn' ? 1.2 : 0)));
    return { text: 'Case', decision: undefined, facts, outcome: { label: random() < risk ? 'defaulted' : 'repaid' } };
  });
}
