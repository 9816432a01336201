import { createHindsight, type Note } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { DAY_MS } from '../../src/core/time.js';
import { emulatorFirestore } from '../../test/support/emulator.js';
import { fill, readCsv } from '../data.js';
import { projectId } from '../faults/servers.js';
import { categories, category, markOf, type PaymentFacts } from './jobs.js';

export interface Payment {
  at: number;
  facts: PaymentFacts;
  outcome: string;
}

/** The file's payments, moved in time so that the first `past` of them ended a day ago. */
export function paymentsIn(data: string, past: number): Payment[] {
  const rows = readCsv<PaymentFacts & { at: string; outcome: string }>(data, 'card-payments.csv');
  if (!rows[past]) throw new Error(`card-payments.csv has ${rows.length} payments: pass a smaller --rows.`);
  const shift = Date.now() - DAY_MS - Date.parse(rows[past].at);
  return rows.map(({ at, customer, terminal, amount, outcome }) => ({
    at: Date.parse(at) + shift,
    facts: { customer: markOf(customer), terminal, amount },
    outcome,
  }));
}

/** Stores payments as an import does, but with no delay, and with no fit at the end: that is left to `maintain`. */
export async function store(host: string, payments: readonly Payment[]): Promise<void> {
  const firestore = emulatorFirestore({ projectId, host });
  const hindsight = createHindsight({ store: firestoreStore({ firestore }), categories, deadlineMs: 600_000 });
  await fill(hindsight, payments.length, (i): Note => {
    const { at, facts, outcome: label } = payments[i]!;
    const outcome = { label, at: new Date(at + DAY_MS) };
    return { category, text: 'Payment', subjectId: facts.customer, at: new Date(at), facts, outcome };
  });
  await hindsight.close();
}
