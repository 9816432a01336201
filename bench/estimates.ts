import { deepStrictEqual } from 'node:assert';
import { type CategoryOptions, createHindsight, type Facts, type Hindsight, type Risk } from 'genkitx-hindsight';
import { memoryStore } from 'genkitx-hindsight/testing';
import { DAY_MS } from '../src/core/time.js';
import { risks } from '../src/evidence/risk/risk.js';
import { screenedRecall } from '../src/evidence/risk/screened-recall.js';
import type { Retrieval } from '../src/evidence/source.js';
import { runtimeBehind } from '../src/instance/instance.js';
import { checkQuery } from '../src/memory/recall-query.js';
import { fill, readCsv } from './data.js';

const LAG_MS = 7 * DAY_MS;
const SCORED_FROM = Date.UTC(2018, 7, 1);
const CHECK_EVERY = 500;

export const FRAUD = { adverseOutcomes: ['fraud'], links: ['customer', 'terminal'], amountFact: 'amount' };

export interface Asked {
  id: string;
  facts: Facts;
  bad: boolean;
  asOf?: Date;
}

export type Estimated = Asked & { risk: Risk };

/**
 * The `risk` that `assess` gives each case. Most of that call's time goes on the closest cases, which are not needed here,
 * so one search finds the fit for a whole day. Every 500th case is checked against the call itself.
 */
export async function estimates(hindsight: Hindsight, name: string, cases: readonly Asked[]): Promise<Estimated[]> {
  const runtime = runtimeBehind(hindsight);
  const report = ({ reason }: { reason: string }): never => {
    throw new Error(reason);
  };
  const all: Estimated[] = [];
  let search: { day: number; found: Retrieval } | undefined;
  for (const [i, each] of cases.entries()) {
    const asked = { category: name, facts: each.facts, asOf: each.asOf };
    const query = { ...checkQuery(runtime, { ...asked, request: '', limit: 0 }), wants: { counts: true } };
    const inquiry = { runtime, query, category: runtime.category(name), report };
    const day = Math.floor(Number(each.asOf ?? 0) / DAY_MS);
    if (search?.day !== day) search = { day, found: screenedRecall(inquiry, Promise.resolve(undefined)) };
    const risk = (await risks.gather(inquiry, search.found)).given?.risk;
    if (!risk) throw new Error(`The case ${each.id} has no estimate.`);
    if (i % CHECK_EVERY === 0) deepStrictEqual(risk, (await hindsight.assess(asked)).risk);
    all.push({ ...each, risk });
  }
  return all;
}

/** Each payment of August, with only what was known just before it. The category's name is "fraud". */
export async function augustPayments(
  data: string,
  fraud: CategoryOptions = FRAUD,
): Promise<{ hindsight: Hindsight; cases: Estimated[] }> {
  const payments = readCsv<Facts & { id: string; at: string; outcome: string }>(data, 'card-payments.csv');
  const hindsight = createHindsight({ store: memoryStore(), categories: { fraud } });
  await fill(hindsight, payments.length, (i) => {
    const { id, at, outcome: label, ...facts } = payments[i]!;
    const outcome = { label, at: new Date(Date.parse(at) + LAG_MS) };
    return { category: 'fraud', id, text: 'Case', at, facts, outcome };
  });
  const august = payments
    .filter(({ at }) => Date.parse(at) >= SCORED_FROM)
    .map(({ id, at, outcome, ...facts }) => ({
      id,
      facts,
      bad: outcome === 'fraud',
      asOf: new Date(Date.parse(at) - 1),
    }));
  return { hindsight, cases: await estimates(hindsight, 'fraud', august) };
}
