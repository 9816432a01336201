import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { describe, expect, it, onTestFinished } from 'vitest';
import { open } from '../databases/current.js';
import { figuresIn, idsIn, listening, pageAt } from './set-up.js';

const DEVICES = ['iPhone 15, iOS 18', 'd-2', '<b>d-3</b>'];
const category = 'fraud';

async function desk(links = ['customer', 'device', 'terminal']) {
  const hindsight = createHindsight({
    store: open(),
    deadlineMs: 30_000,
    categories: { fraud: { adverseOutcomes: ['fraud'], links, amountFact: 'amount', risk: false } },
  });
  onTestFinished(() => hindsight.close());
  const url = await listening(dashboard({ authorize: () => true, tenantId: 'default', hindsight }));
  const link = (fact: string, value: string) => pageAt(`${url}link?${new URLSearchParams({ category, fact, value })}`);
  const keep = (cases: object[]) => hindsight.retainMany(cases.map((each) => ({ category, text: 'Payment', ...each })));
  return { hindsight, url, link, keep };
}

const times = (length: number, each: (i: number) => object) => Array.from({ length }, (_, i) => each(i));
const fraud = { label: 'fraud' };

describe('a ring', () => {
  it('is on one page as it is now, and takes in no busy terminal, private case or other tenant', async () => {
    const { hindsight, url, link, keep } = await desk();
    await keep([
      ...times(13, (i) => ({
        id: `r-${i}`,
        subjectId: `c-${i % 7}`,
        facts: { customer: `c-${i % 7}`, device: DEVICES[i % 3], terminal: 'web', amount: 100 + i },
        outcome: i < 2 ? fraud : undefined,
      })),
      ...times(22, (i) => ({ id: `h-${i}`, facts: { customer: `h-${i}`, device: `hd-${i}`, terminal: 'web' } })),
      { id: 'near', facts: { customer: 'n', device: 'iPhone 15', amount: 5 }, outcome: fraud },
      { id: 'private', userId: 'u', facts: { customer: 'h-1', device: 'd-2', amount: 9000 } },
      { id: 'foreign', tenantId: 'other', facts: { customer: 'h-2', device: 'd-2', amount: 9000 } },
    ]);
    const page = await link('device', 'iphone 15, iOS 18');
    expect(figuresIn(page)).toEqual(['5', '1', '13', '1,378']);
    expect(idsIn(page).sort()).toEqual(times(13, (i) => `r-${i}`).sort());
    expect(page).toMatch(/3 × device, 7 × customer.*not followed: terminal <a[^>]*>web</s);
    expect([page.match(/<circle/g)?.length, page.match(/class="tie/g)?.length]).toEqual([10, 13]);
    expect(page).not.toContain('<b>');
    expect(await link('terminal', 'web')).toContain('No ring was searched');
    expect(await pageAt(`${url}decision?category=fraud&id=r-0`)).toContain(
      '/link?category=fraud&amp;fact=device&amp;value=iPhone+15%2C+iOS+18',
    );
    const named = /Rings with bad outcomes.*?<\/section>/s.exec(await pageAt(url))?.[0];
    expect(named?.match(/\/link\?/g)).toHaveLength(1);
    expect(named).toMatch(/>13<.*>2<.*>1,378</s);

    await hindsight.recordOutcome({ category, id: 'r-3', ...fraud });
    await hindsight.forget({ subjectId: 'c-6' });
    expect(figuresIn(await link('device', DEVICES[0]))).toEqual(['4', '2', '12', '1,272']);
  });

  it('finds a card by its number or token, joins by subject, and counts a case of two runs once', async () => {
    const { hindsight, url, link, keep } = await desk(['card']);
    const card = '4111 1111 1111 1111';
    for (const decision of ['allow', 'block'])
      await hindsight.run(
        { category, caseId: 'P-1', subjectId: 'ann', request: 'Payment', facts: { card, amount: 40 } },
        async () => decision,
        () => ({ response: decision, decision }),
      );
    await keep([{ id: 'other', subjectId: 'ann', facts: { card: 'k-2', amount: 2.5 }, outcome: fraud }]);
    const page = await link('card', card);
    expect(page).not.toContain('1111');
    expect(page).toMatch(/ended badly<\/dt><dd>2.50<.*Turned down<\/dt><dd>40</s);
    const token = /<h1>Card (\[\w+\])/.exec(page)?.[1];
    for (const each of [page, await link('card', token)]) expect(figuresIn(each)).toEqual(['1', '0', '2', '42.50']);
    expect(figuresIn(await link('subjectId', 'ann'))).toEqual(['2', '1', '2', '42.50']);
    expect(await link('card', 'k-3')).toContain('No shared case has this card');
    expect(await link('card', 'unknown')).toContain('links no cases');
    expect((await fetch(`${url}link?category=fraud`)).status).toBe(400);
  });

  it('says where a limit ended the search, and still counts all of a busy value’s cases', async () => {
    const { link, keep } = await desk();
    await keep([...times(105, (i) => ({ facts: { customer: `c-${i}`, device: 'farm', amount: 1 }, outcome: fraud }))]);
    const page = await link('device', 'farm');
    expect(figuresIn(page)).toEqual(['105', '105', 'At least 101', 'At least 101']);
    expect(page).toMatch(/Only the newest cases were read of: device.*reached its limit before: customer/s);
  });
});
