import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { brotliDecompressSync } from 'node:zlib';
import { createHindsight } from 'genkitx-hindsight';
import { expect, onTestFinished, vi } from 'vitest';
import { scratchFolder } from '../support/scratch.js';
import { CARD, categories, category, pay, threeFrauds } from './cards.js';

export const STORE = '.hindsight/hindsight.db';

export async function app(work, options = {}) {
  const hindsight = createHindsight({ categories, deadlineMs: 50_000, ...options });
  return work(hindsight).finally(() => hindsight.close());
}

export function inEmptyFolder() {
  const cwd = process.cwd();
  process.chdir(scratchFolder());
  onTestFinished(() => {
    process.chdir(cwd);
    vi.unstubAllEnvs();
  });
}

/** Each leaves three frauds on one card in the default store. */
export const ORIGINS = {
  'that 0.2.0 wrote with no secret': async () => {
    const packed = readFileSync(new URL('../formats/0.2.0/no-secret/store.db.br', import.meta.url));
    mkdirSync('.hindsight');
    writeFileSync(STORE, brotliDecompressSync(packed));
  },
  'that 0.2.0 wrote, and that has made a key since': async () => {
    await ORIGINS['that 0.2.0 wrote with no secret']();
    await app((hindsight) => hindsight.retain({ category: 'notes', text: 'A first write' }));
  },
  'with its own key': () => app(threeFrauds),
};

export async function keepsAll(hindsight) {
  const { links } = await pay(hindsight);
  expect(links).toMatchObject([{ adverse: 3 }]);
  const found = await hindsight.recall({ category, where: { facts: { card: CARD } }, limit: 20 });
  expect(found.map(({ id }) => id)).toEqual(expect.arrayContaining(['ann', 'bob', 'cy']));
  expect(new Set(found.map(({ facts }) => facts.card)).size).toBe(1);
  expect(await hindsight.audit.verify()).toMatchObject({ ok: true, problems: [] });
  expect(await hindsight.audit.explain({ runId: 'ann' })).toMatchObject({ verified: true });
}
