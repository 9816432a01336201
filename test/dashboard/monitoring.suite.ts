import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { describe, expect, it, onTestFinished } from 'vitest';
import { open } from '../databases/current.js';
import { idsIn, linkIn, listening, pageAt } from './set-up.js';

const [category, DAY] = ['credit', 86_400_000];
const textOf = (page: string) => page.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ');
const linksIn = (page: string) =>
  [...page.matchAll(/<a href="\/([^"]+)">([^<]+)<\/a>/g)].map(([, href, text]) => [
    href.replaceAll('&amp;', '&'),
    text,
  ]);

/** A loan a day. From day 60 they come by broker, and throughout few women are accepted. */
async function lender(runs: number, settings = {}) {
  let now = Date.UTC(2025, 0, 1, 12);
  const hindsight = createHindsight({
    store: open(),
    now: () => new Date(now),
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], risk: false, ...settings } },
  });
  onTestFinished(() => hindsight.close());
  for (let i = 0; i < runs; i++, now += DAY) {
    const facts = { '<b>channel': i < 60 ? 'branch' : '<i>broker', term: 12 * (i % 3), sex: i % 2 ? 'female' : 'male' };
    const decision = i % 2 === 0 || i % 10 === 1 ? 'approve' : 'decline';
    const ids = { category, runId: `run-${i}`, caseId: `L-${i}` };
    await hindsight.run(
      { ...ids, request: 'Loan', facts },
      async () => 'ok',
      () => ({ response: 'ok', decision }),
    );
    if (i % 20 === 3)
      await hindsight.override({ category, caseId: ids.caseId, decision: 'approve', by: i < 50 ? 'ann' : 'bo' });
    if (i % 6 === 0) await hindsight.recordOutcome({ category, id: ids.runId, label: i % 4 ? 'repaid' : 'defaulted' });
  }
  const url = await listening(dashboard({ authorize: () => true, tenantId: 'default', hindsight }));
  const casesAt = async (view?: string): Promise<string[]> => {
    const page = view && (await pageAt(url + view));
    return page ? [...new Set([...idsIn(page), ...(await casesAt(linkIn(page, 'next')))])] : [];
  };
  return { page: (view: string) => pageAt(url + view), casesAt };
}

describe('the monitoring page', () => {
  it('opens the evidence and the cases of each warning, and exactly the cases of each count', async () => {
    const { page, casesAt } = await lender(92, { monitorFacts: { sex: true } });
    const view = 'monitoring?category=credit&from=2025-03-02';
    const warnings = linksIn(await page('')).filter(([href]) => /^monitoring.*#/.test(href));
    expect(warnings.map(([, text]) => text)).toEqual([
      expect.stringMatching(/changed in &lt;b&gt;channel, since about 2025-03-0[23]/),
      expect.stringMatching(/sex female is accepted at 0.33 times .* over 46 cases/),
    ]);
    for (const [href] of warnings) expect(await page(href)).toContain(`id="${href.split('#')[1]}"`);

    const shown = await page(view);
    expect(shown).not.toMatch(/<b>|<i>/);
    expect(textOf(shown)).toMatch(/branch 100% to 0% &lt;i&gt;broker 0% to 100%/);
    const [changed] = linksIn(shown).filter(([, text]) => text === 'its cases');
    expect(await casesAt(changed[0])).toHaveLength(32);

    const counts = linksIn(await page('monitoring?category=credit&from=2025-01-03&to=2025-01-30')).filter(([, text]) =>
      /^\d+$/.test(text),
    );
    expect(counts.filter(([href]) => /overruling=|group=/.test(href))).toHaveLength(5);
    expect(counts.length).toBeGreaterThan(15);
    for (const [href, text] of counts) expect((await casesAt(href)).length, href).toBe(Number(text));
  }, 200_000);

  it('says what was not measured, and never that nothing stands out', async () => {
    const { page } = await lender(4);
    expect(textOf(await page('monitoring'))).toMatch(
      /Nothing was measured\..*Drift was not measured, because .*Fairness was not measured, because .*quality was not measured/,
    );
    expect(textOf(await page('monitoring?from=2030-01-01'))).toContain('credit has no run in this period');
    const overview = textOf(await page(''));
    expect(overview).toContain('Not measured in credit : drift, fairness');
    expect(overview).not.toContain('stands out');
  });
});
