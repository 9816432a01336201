export const CARD = '4111111111111111';
export const NEW_CARD = '5555555555554444';
export const category = 'fraud';
export const categories = { fraud: { adverseOutcomes: ['fraud'], links: ['card'] } };

export const pay = (hindsight, card = CARD, more = {}, executor = async () => 'allow') =>
  hindsight.run({ category, request: `Payment with ${card}`, facts: { card }, ...more }, executor, (decision) => ({
    response: 'Nothing unusual',
    decision,
  }));

export async function threeFrauds(hindsight) {
  for (const name of ['ann', 'bob', 'cy']) {
    await pay(hindsight, CARD, { runId: name, subjectId: name });
    await hindsight.recordOutcome({ category, id: name, label: 'fraud' });
  }
}
