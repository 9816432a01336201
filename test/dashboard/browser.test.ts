import { existsSync } from 'node:fs';
import axe from 'axe-core';
import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { memoryStore } from 'genkitx-hindsight/testing';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { madeUpDesk } from '../../src/interfaces/cli/demo/desk.js';
import { lender, listening, VIEWS } from './set-up.js';

const executablePath = process.env.CHROMIUM ?? '/usr/bin/chromium';
/** No name resolves and no proxy is used, so the browser's own services reach nothing. */
const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'];

describe.skipIf(!existsSync(executablePath))('in Chromium (skipped without it: install it, or set CHROMIUM)', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser.close());

  async function open(hindsight, options = {}) {
    const url = await listening(
      dashboard({ authorize: () => true, allTenants: true, hindsight, manage: true, decide: true }),
    );
    const page = await browser.newPage(options);
    const faults = [];
    page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
    page.on('console', (message) => message.text().includes('Content Security') && faults.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    return { page, url };
  }

  test.each([
    ['light and wide', 'light', 1280],
    ['dark and narrow', 'dark', 360],
  ])(
    'every view is accessible and fits the screen, %s',
    async (_, colorScheme, width) => {
      const { page, url } = await open((await lender(memoryStore(), 26)).hindsight, {
        colorScheme,
        viewport: { width, height: 800 },
      });
      for (const view of [...Object.values(VIEWS), 'notice?of=credit&id=run-0', '?tenant=empty', 'nowhere']) {
        await page.goto(url + view);
        expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBeLessThanOrEqual(width);
        // The check's own request for the style sheet would break the page's policy.
        const { violations } = await page.evaluate(
          `${axe.source}; axe.run({ preload: false, resultTypes: ['violations'] })`,
        );
        expect(
          violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
          view,
        ).toEqual([]);
      }
    },
    120_000,
  );

  test('a reviewer gives a verdict, declines a loan and follows a precedent by keyboard alone', async () => {
    const { hindsight } = await lender(memoryStore());
    const { runs } = await hindsight.reviewQueue();
    const [run, loan] = [runs.find(({ referred }) => !referred), runs.find(({ referred }) => referred)];
    const { page, url } = await open(hindsight);
    const tabTo = async (selector: string) => {
      for (let presses = 0; presses < 80; presses++) {
        await page.keyboard.press('Tab');
        if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
      }
      throw new Error(`Tab never reached ${selector}`);
    };
    const enter = (address: RegExp) => Promise.all([page.waitForURL(address), page.keyboard.press('Enter')]);
    await page.goto(url);
    await tabTo('nav [href="/review"]');
    await enter(/review/);
    await tabTo('[name=by]');
    await page.keyboard.type('reviewer-1');
    await tabTo('[name^=correct]');
    await page.keyboard.press('ArrowRight');
    await tabTo('.verdict button');
    await enter(/saved/);
    expect(await page.getByRole('status').innerText()).toBe('The verdict is recorded.');
    expect(await page.locator(`h2 [href$="id=${run.id}"]`).count()).toBe(0);
    const { outcome, memories } = await hindsight.audit.explain({ runId: run.id });
    expect(outcome).toMatchObject({ correct: false, by: 'reviewer-1' });

    await tabTo('textarea');
    await page.keyboard.type('The instalments exceed the income');
    await tabTo('button.adverse');
    await enter(/saved=decided/);
    expect(await hindsight.finalDecision({ category: 'credit', runId: loan.id })).toMatchObject({
      decision: 'decline',
      reasons: ['The instalments exceed the income'],
      by: 'reviewer-1',
    });
    await tabTo('[href^="/notice"]');
    await enter(/notice/);
    await page.emulateMedia({ media: 'print' });
    expect(await page.locator('body').innerText()).toMatch(/^Notice of our decision.*exceed the income$/s);
    await page.emulateMedia({ media: 'screen' });

    await page.goto(`${url}decision?id=${run.id}`);
    await tabTo('[data-label^=Then] a');
    await enter(new RegExp(`id=${memories[0].id}$`));
    expect(await page.locator('h1').innerText()).toBe(`Case L-${memories[0].id.slice(4)}`);
  });

  async function queue(options = {}) {
    const hindsight = createHindsight({ store: memoryStore() });
    for (let i = 0; i < 14; i++) {
      const run = {
        category: 'credit',
        runId: `r${i}`,
        caseId: `L-${i}`,
        request: 'Loan application',
        facts: { amount: i },
      };
      await hindsight.run(
        run,
        async () => 'approve',
        (decision) => ({ decision, response: '', confidenceScore: 0.2 }),
      );
    }
    const { page, url } = await open(hindsight, options);
    await page.goto(`${url}review`);
    await page.getByLabel('Your name').fill('one');
    const card = (name: string) => page.locator('article', { has: page.getByRole('link', { name, exact: true }) });
    const press = (button) => Promise.all([page.waitForEvent('load'), button.click()]);
    const judge = async (name: string, verdict: string) => {
      await card(name).getByLabel(verdict).check();
      await press(card(name).getByRole('button', { name: 'Record verdicts' }));
    };
    const outcome = async (runId: string) => (await hindsight.audit.explain({ runId })).outcome;
    return { hindsight, page, url, card, press, judge, outcome };
  }

  test('after Back, nothing that was typed for one case stands on another', async () => {
    const { page, card, judge } = await queue();
    await card('L-0').getByLabel('What happened').fill('defaulted');
    await judge('L-0', 'Wrong');
    await page.goBack();
    for (const other of await page.locator('article', { hasNotText: 'L-0' }).all())
      expect([await other.locator(':checked').count(), await other.getByLabel('What happened').inputValue()]).toEqual([
        0,
        '',
      ]);
  });

  test('typing outlasts a link and a filter until it is recorded, and Enter in a field decides nothing', async () => {
    const { hindsight, page, url, card, press, outcome } = await queue();
    const reason = () => card('L-1').getByLabel('Reason (optional)');
    await reason().fill('Half a thought');
    await press(page.getByRole('button', { name: 'Show' }));
    expect(await reason().inputValue()).toBe('Half a thought');
    await press(card('L-1').getByRole('link'));
    expect(await page.getByLabel('Reason (optional)').inputValue()).toBe('Half a thought');
    await page.goto(`${url}review`);
    await page.getByLabel('Your name').fill('one');
    await card('L-1').getByLabel('Wrong').check();
    await Promise.all([page.waitForEvent('load'), reason().press('Enter')]);
    expect(await outcome('r1')).toMatchObject({ correct: false, reason: 'Half a thought' });
    expect((await hindsight.audit.list({ decidedBy: 'person' })).records).toEqual([]);
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test('with no script, judging one card keeps the typing on others, the name and the page, and can be undone', async () => {
    const { page, card, press, judge, outcome } = await queue({ javaScriptEnabled: false });
    await card('L-1').getByLabel('Reason (optional)').fill('Half a thought');
    await judge('L-0', 'Right');
    expect(await card('L-1').getByLabel('Reason (optional)').inputValue()).toBe('Half a thought');
    await press(page.getByRole('button', { name: 'Next page' }));
    await card('L-12').getByLabel('What happened').fill('defaulted');
    await judge('L-12', 'Wrong');
    expect(await page.locator('article h2').allInnerTexts()).toEqual(['L-11', 'L-13']);
    expect(await outcome('r12')).toMatchObject({ correct: false, label: 'defaulted', by: 'one' });
    await press(page.getByRole('button', { name: 'Undo' }));
    expect([await outcome('r12'), await outcome('r1'), await card('L-12').count()]).toEqual([undefined, undefined, 1]);
    await press(page.getByRole('button', { name: 'Previous page' }));
    expect(await card('L-1').getByLabel('Reason (optional)').inputValue()).toBe('Half a thought');
  });

  test("a person is told of another's verdict before replacing it, and can withdraw a label", async () => {
    const { hindsight, page, press, judge, outcome } = await queue();
    await hindsight.recordOutcome({ category: 'credit', id: 'r0', correct: false, label: 'defaulted', by: 'another' });
    await judge('L-0', 'Right');
    expect(await page.getByRole('status').innerText()).toMatch(/another recorded\s+wrong\s+defaulted/);
    expect(await outcome('r0')).toMatchObject({ by: 'another' });
    await page.getByLabel('Withdraw').check();
    await press(page.getByRole('button', { name: 'Replace it with mine' }));
    expect(await outcome('r0')).toMatchObject({ correct: true, by: 'one' });
    expect((await outcome('r0')).label).toBeUndefined();
  });

  test('the made-up desk fills every chart, orders the queue by risk, and prints a case with its id first', async () => {
    const { page, url } = await open(await madeUpDesk());
    for (const [view, titles] of Object.entries({
      '': ['Is anything wrong?'],
      'monitoring?category=credit': ['Decisions and outcomes over time', 'Does memory help?', 'Drift', 'Fairness'],
      'model?category=credit': ['About this version', 'Versions'],
    })) {
      await page.goto(url + view);
      for (const title of titles) expect((await page.locator('h2').allInnerTexts()).join('\n')).toContain(title);
      expect((await page.evaluate(`${axe.source}; axe.run({ preload: false })`)).violations).toEqual([]);
    }
    await page.goto(`${url}review?category=credit&order=risk`);
    const risks = (await page.locator('article strong').allInnerTexts()).map((text) => Number(/\d+/.exec(text)));
    expect([risks.length > 2, risks]).toEqual([true, risks.toSorted((a, b) => b - a)]);
    await page.goto(`${url}decision?id=P-530`);
    await page.emulateMedia({ media: 'print' });
    expect(await page.locator('body').innerText()).toMatch(
      /^Case P-530.*Facts.*Risk, as estimated.*Links.*Precedents/s,
    );
    expect(await page.locator('form:visible').count()).toBe(0);
  }, 180_000);

  test('stored text is shown as text', async () => {
    const text = `"'><img id=injected src=x><script>document.title='ran'</script>`;
    const hindsight = createHindsight({ store: memoryStore() });
    const scope = { tenantId: text, category: text };
    await hindsight.retain({ ...scope, id: 'note', text, facts: { [text]: text } });
    await hindsight.lessons.add({ ...scope, text });
    await hindsight.run(
      {
        ...scope,
        runId: text,
        request: text,
        facts: { [text]: text },
        metadata: { [text]: { isEscaped: true, text } },
      },
      async (_, run) => run.recordCall({ model: text, success: true }),
      () => ({ response: text, decision: text, reasons: [text], confidenceScore: 0.1 }),
    );
    const { page, url } = await open(hindsight);
    for (const [view, more] of [
      [''],
      ['memories'],
      ['memories', { q: text }],
      ['review'],
      ['lessons'],
      ['decision', { id: text }],
      ['decision', { id: 'note' }],
    ]) {
      const response = await page.goto(
        `${url}${view}?${new URLSearchParams({ tenant: text, category: text, ...more })}`,
      );
      expect(response.status()).toBe(200);
      expect(response.headers()['content-security-policy']).toContain("default-src 'none'");
      expect(await page.locator('main').innerText(), view).toContain(text);
      expect(await page.locator('#injected, script:not([src="/script.js"])').count(), view).toBe(0);
    }
  });
});
