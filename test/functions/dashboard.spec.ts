import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chromium } from 'playwright-core';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { approved, auth, backOffice, FUNCTIONS, newLender, ORIGIN } from './set-up.js';

const DASHBOARD = `${FUNCTIONS}/dashboard`;
const password = 'hindsight';
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
  // No name resolves and no proxy is used, so the browser's own services reach nothing.
  args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'],
});
afterAll(() => browser.close());

async function account(email, claims) {
  const { uid } = await auth.createUser({ email, password });
  await auth.setCustomUserClaims(uid, claims);
  return uid;
}

async function signIn(email, typed = password) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  page.setDefaultTimeout(90_000);
  await page.goto(DASHBOARD);
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Password').fill(typed);
  await page.getByRole('button', { name: 'Sign in' }).click();
  return page;
}

async function signedIn(email) {
  const page = await signIn(email);
  await page.waitForURL(`${DASHBOARD}/`);
  const cookies = await page.context().cookies();
  expect(cookies).toMatchObject([{ name: '__session', httpOnly: true }]);
  return { page, cookie: `__session=${cookies[0].value}` };
}

const get = (path, cookie) => fetch(DASHBOARD + path, { headers: { cookie }, redirect: 'manual' });
const post = (path, cookie, origin = ORIGIN) =>
  fetch(DASHBOARD + path, { method: 'POST', headers: { cookie, origin }, body: new URLSearchParams({ a: 'b' }) });

it("lets the account of `npm run functions` sign in, judge its lender's case, and sign out", async () => {
  const demo = spawn(process.execPath, ['--import', 'tsx', 'scripts/functions-demo.ts'], {
    stdio: ['ignore', 'pipe', 2],
  });
  onTestFinished(() => void demo.kill());
  expect(String(await once(demo.stdout, 'data'))).toContain(`${DASHBOARD}/`);
  await approved('acme', 'L-1');
  await approved('rival', 'L-2');

  const { page, cookie } = await signedIn('officer@example.com');
  await page.getByRole('navigation').getByRole('link', { name: 'Review' }).click();
  await page.getByLabel('Wrong').check();
  expect(await page.locator('article h2').allInnerTexts()).toEqual(['L-1']);
  expect(await page.evaluate(() => document.styleSheets[0].cssRules.length)).toBeGreaterThan(0);
  await page.locator('article').getByRole('button').click();
  await page.getByRole('button', { name: 'Undo' }).waitFor();
  const { outcome } = await backOffice.audit.explain({ tenantId: 'acme', runId: 'L-1' });
  expect(outcome).toMatchObject({ correct: false, by: 'officer@example.com' });

  // Hosting leaves the prefix on the path.
  const cases = await (await get(`${new URL(DASHBOARD).pathname}/memories?tenant=rival`, cookie)).text();
  expect([cases.includes('Loan L-1'), cases.includes('Loan L-2')]).toEqual([true, false]);
  // A manager gets as far as the form's own check.
  expect((await post('/lesson', cookie)).status).toBe(400);

  await page.goto(`${DASHBOARD}/sign-in`);
  await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Sign out' }).click()]);
  await page.goto(`${DASHBOARD}/review`);
  expect(page.url()).toBe(`${DASHBOARD}/sign-in`);
});

it('tells a user who is not staff, or mistypes, and sets no cookie', async () => {
  await account('customer@example.com', { tenantId: 'acme' });
  for (const [typed, told] of [
    [password, 'not staff'],
    ['mistyped', 'refused the sign-in'],
  ]) {
    const page = await signIn('customer@example.com', typed);
    await page.getByRole('alert').getByText(told).waitFor();
    expect(await page.context().cookies()).toEqual([]);
  }
  expect((await get('/review', '__session=nonsense')).status).toBe(303);
});

it("keeps lessons to managers, refuses another site's forms, and shuts out staff who have left", async () => {
  const uid = await account('clerk@example.com', newLender());
  const { cookie } = await signedIn('clerk@example.com');
  expect((await get('/review', cookie)).status).toBe(200);
  expect((await post('/lesson', cookie)).status).toBe(403);
  for (const path of ['/verdict', '/sign-out', '/session'])
    expect((await post(path, cookie, 'https://elsewhere.example')).status).toBe(403);
  await auth.setCustomUserClaims(uid, {});
  expect((await get('/review', cookie)).status).toBe(303);
});
