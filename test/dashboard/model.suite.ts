import { createHindsight } from 'genkitx-hindsight';
import { dashboard } from 'genkitx-hindsight/dashboard';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loan } from '../../src/interfaces/cli/demo/cases.js';
import { open } from '../databases/current.js';
import { listening, pageAt, post } from './set-up.js';

const [category, tenantId] = ['credit', 'acme'];
const textOf = (page: string) => page.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ');
/** The hidden fields of the form with this button. */
const formWith = (page: string, button: string) => {
  const form = page.split('<form').find((each) => each.includes(`<button>${button}`));
  return Object.fromEntries([...form.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map((m) => m.slice(1)));
};

async function threeVersions() {
  const hindsight = createHindsight({
    store: open(),
    deadlineMs: 30_000,
    categories: { credit: { adverseOutcomes: ['defaulted'], monitorFacts: { sex: true, age: [25] } } },
  });
  onTestFinished(() => hindsight.close());
  for (const [from, length] of [
    [0, 150],
    [150, 50],
    [200, 100],
  ]) {
    const cases = Array.from({ length }, (_, i) => {
      const { facts, endsBadly } = loan(`L-${from + i}`, false);
      const at = new Date(Date.UTC(2024, 0, from + i));
      const more = { '<b>branch': i % 2 ? '<i>north' : 'south', email: `p${from + i}@example.com` };
      const outcome = { label: endsBadly ? 'defaulted' : 'repaid', at };
      return { tenantId, category, text: 'Loan', facts: { ...facts, ...more }, at, outcome };
    });
    await hindsight.retainMany(cases);
    await hindsight.maintain();
  }
  const list = () => hindsight.estimates.list({ tenantId, category });
  const serve = (options = {}) => listening(dashboard({ authorize: () => true, tenantId, hindsight, ...options }));
  const [newer, failed, older] = (await list()).map(({ version }) => version);
  return { hindsight, list, serve, newer, failed, older };
}

describe("the model's page", () => {
  it('has every shape with its values, what was left out, and the versions, of one tenant', async () => {
    const { hindsight, serve, newer, failed, older } = await threeVersions();
    const url = await serve();
    for (const version of [newer, older]) {
      const page = await pageAt(`${url}model?category=credit&version=${version}`);
      const card = await hindsight.estimates.card({ tenantId, category, version });
      const text = textOf(page);
      expect(card.shapes.length).toBeGreaterThan(8);
      for (const { fact, weight, bins } of card.shapes) {
        expect(text.toLowerCase()).toContain(fact.replaceAll('_', ' ').replace('<b>', '&lt;b&gt;'));
        for (const { cases, effect } of weight > 0 ? bins : [])
          expect(text).toContain(`(${cases}&nbsp;cases) × ${Math.exp(effect).toFixed(2)}`);
      }
      expect(text).toMatch(/ under (\d+) \(.{20,40} from \1 /);
      expect(text).toMatch(/Left out, and why.* Email It .* Sex Today’s settings keep it for fairness/);
      expect(text).toMatch(
        new RegExp(
          `Versions .*${newer} .*passed .*of the latest 300 cases crossed.*${failed} .*failed .*Not taken.*${older} .*The first in use`,
        ),
      );
      expect(text.includes('Runs do not use this version')).toBe(version === older);
      expect(page).not.toMatch(/<b>|<i>|method="post"/);
    }
    expect(textOf(await pageAt(`${url}model`))).toContain(`credit, version ${newer} in use`);
    expect((await post(`${url}pin?category=credit`, { version: older, by: 'ann' })).status).toBe(403);

    const other = await serve({ tenantId: 'other', manage: true });
    expect((await fetch(`${other}model?category=credit&version=${older}&tenant=acme`)).status).toBe(404);
    expect((await post(`${other}pin?category=credit&tenant=acme`, { version: older, by: 'ann' })).status).toBe(404);
    expect(await pageAt(`${other}model?category=credit`)).toContain('There is no risk estimate');
  }, 120_000);

  it("pins under the visitor's name, refuses a stale page, and goes back to the pin before", async () => {
    const { hindsight, list, serve, newer, older } = await threeVersions();
    const url = await serve({ manage: true, reviewer: 'ann' });
    const pinned = async () => (await list()).find((each) => each.pinned)?.version;
    const send = (form) => post(`${url}pin?category=credit`, { ...form, by: 'someone else' });
    const press = async (page: string, button: string) =>
      pageAt(new URL((await send(formWith(page, button))).headers.get('location'), url).href);
    const pageOf = (version: string) => pageAt(`${url}model?category=credit&version=${version}`);

    const stale = await pageOf(newer);
    const receipt = await press(await pageOf(older), 'Pin this');
    expect(textOf(receipt)).toMatch(new RegExp(`ann pinned version ${older} .*Who pinned .*ann Pinned ${older} \\d`));
    expect([(await send(formWith(stale, 'Pin this'))).status, await pinned()]).toEqual([409, older]);

    await press(await press(await pageOf(newer), 'Pin this'), 'Undo');
    expect(await pinned()).toBe(older);
    const unpinned = await press(await pageOf(older), 'Unpin');
    expect([textOf(unpinned).includes(`Runs now use ${newer}`), await pinned()]).toEqual([true, undefined]);
    await press(unpinned, 'Undo');
    expect(await pinned()).toBe(older);
    expect(await hindsight.audit.verify({ tenantId })).toMatchObject({ ok: true });
  }, 120_000);
});
