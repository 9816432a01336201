// Fits made-up case rows, which are never held, so that all the memory in use is the fit's.
import { createHindsight } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { digest } from '../../src/core/records/digest.js';
import { makeFit } from '../../src/evidence/risk/fitting.js';
import { runtimeBehind } from '../../src/instance/instance.js';

const [cases, width] = process.argv.slice(2).map(Number);
const START = Date.UTC(2020, 0, 1);

function row(i) {
  const noise = (k) => (Math.imul(Math.imul(i + 1, 2654435761) >>> (k % 13), 40503 + 2 * k) >>> 8) % 100_000;
  const facts = { card: `C${noise(0) % 2000}`, shop: `S${noise(1) % 300}`, amount: noise(2) / 100 };
  for (let k = 3; k < width; k++) facts[`fact ${k}`] = k % 5 ? noise(k) / 100 : `kind ${noise(k) % 8}`;
  const [key, at] = [digest(i), START + i * 60_000];
  const outcomes = [{ at, label: facts.amount > 700 ? 'fraud' : 'genuine' }];
  return { key, caseKey: key, revision: String(i), kind: 'case', at, undated: false, subjects: [], outcomes, facts };
}

const fraud = { adverseOutcomes: ['fraud'], links: ['card', 'shop'], amountFact: 'amount', risk: false };
const runtime = runtimeBehind(createHindsight({ store: memoryStore(), categories: { fraud } }));
runtime.store.cases = async ({ after, limit }) => {
  const from = after ? Number(after.revision) + 1 : 0;
  return Array.from({ length: Math.min(limit, cases - from) }, (_, i) => row(from + i));
};
const fit = await makeFit(runtime, { tenantId: 'default', category: 'fraud' }, { standing: { cases }, epoch: '' });
console.log(fit.overall);
