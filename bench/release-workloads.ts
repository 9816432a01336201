import type { CategoryOptions, Facts, Hindsight, HindsightFlowOptions, Note, RecallQuery } from 'genkitx-hindsight';
import { banking77, readCsv, readJsonLines, seeded } from './data.js';

const DAY_MS = 86_400_000;
const START = Date.parse('2024-01-01T00:00:00Z');

/** One call, made at the time `at` on each side. */
export type Step = { at: number } & (
  | { run: HindsightFlowOptions; decision: string; confidenceScore: number }
  | { recall: RecallQuery }
  | { write: (hindsight: Hindsight) => Promise<unknown> }
);

const lending = { adverseOutcomes: ['defaulted'], excludeFacts: ['sex_and_status', 'age', 'foreign_worker'] };

export const categories: Record<string, CategoryOptions> = {
  credit: { ...lending, retainForDays: 761 },
  shadow: { ...lending, shadow: true },
  terse: { ...lending, freeText: false, contextTokens: 300 },
  fraud: { adverseOutcomes: ['fraud'], expireAfterDays: 20 },
};

function* loans(data: string): Generator<Step> {
  const rows = readCsv<Facts & { id: string; outcome: string }>(data, 'german-credit.csv');
  const random = seeded(11);
  const scopeOf = (i: number): { tenantId: string; category: string } => ({
    tenantId: 'bank',
    category: ['shadow', 'terse'][i % 8] ?? 'credit',
  });
  const decisionOf = ({ checking, months }: Facts): string =>
    checking === 'overdrawn' && Number(months) > 18 ? 'decline' : 'approve';
  const runOf = (i: number): HindsightFlowOptions => {
    const { id, outcome: _outcome, ...facts } = rows[i]!;
    const request = `A loan of ${facts.amount} for ${facts.purpose}`;
    const policyVersion = i < 400 ? '1' : '2';
    return { ...scopeOf(i), request, facts, runId: id, caseId: id, subjectId: `applicant ${i % 450}`, policyVersion };
  };
  for (const [i, row] of rows.slice(0, 600).entries()) {
    const at = START + (i * DAY_MS) / 4;
    const scope = scopeOf(i);
    const answer = { at, decision: decisionOf(row), confidenceScore: 0.4 + 0.6 * random() };
    yield { ...answer, run: runOf(i) };
    if (i % 97 < 3) {
      const lesson = {
        ...scope,
        text: `Ask for ${i} payslips.`,
        pinned: i % 2 === 0,
        policyVersion: runOf(i).policyVersion,
      };
      yield { at, write: (hindsight): Promise<unknown> => hindsight.lessons.add(lesson) };
      const note = { ...scope, id: `rule ${i}`, text: `Loans over ${i}00 need a second look.`, pinned: true };
      yield { at, write: (hindsight): Promise<unknown> => hindsight.retain(note) };
    }
    if (i < 30) continue;
    const past = rows[i - 30]!;
    const correct = (decisionOf(past) === 'approve') === (past.outcome === 'repaid');
    const reason = correct ? undefined : `Misjudged the ${past.purpose} loan`;
    const outcome = { ...scopeOf(i - 30), caseId: past.id, label: past.outcome, correct, reason };
    yield { at, write: (hindsight): Promise<unknown> => hindsight.recordOutcome(outcome) };
    if (i % 7 === 0) {
      const variants = [{ blind: true }, { asOf: new Date(at - 5 * DAY_MS) }, { readOnly: true }, { limit: 12 }, {}];
      yield { ...answer, run: { ...runOf(i - 30), runId: `again ${i}`, ...variants[i % 5] } };
    }
    if (i % 41 === 0) yield { ...answer, run: runOf(i - 1) };
    if (i % 11 === 0) yield { at, recall: { ...scope, request: runOf(i).request, facts: runOf(i).facts, limit: 25 } };
    if (i % 150 === 0) {
      const person = { tenantId: 'bank', subjectId: `applicant ${i - 100}` };
      yield { at, write: (hindsight): Promise<unknown> => hindsight.forget(person) };
    }
  }
}

function* payments(data: string): Generator<Step> {
  type Payment = { id: string; at: string; customer: string; terminal: string; amount: number; outcome: string };
  const rows = readCsv<Payment>(data, 'card-payments.csv').filter(
    ({ outcome }, i) => outcome === 'fraud' || i % 20 === 0,
  );
  const scope = { tenantId: 'cards', category: 'fraud' };
  const caseOf = ({ id, customer, terminal, amount }: Payment): Pick<Note, 'facts' | 'caseId' | 'subjectId'> => ({
    facts: { customer, terminal, amount },
    caseId: id,
    subjectId: customer,
  });
  const notes = rows.slice(0, 3000).map((row) => ({
    ...scope,
    ...caseOf(row),
    id: row.id,
    text: 'A card payment',
    at: row.at,
    outcome: { label: row.outcome, at: new Date(Date.parse(row.at) + 7 * DAY_MS) },
  }));
  yield { at: Date.parse(rows[3000]!.at), write: (hindsight): Promise<unknown> => hindsight.retainMany(notes) };
  for (const row of rows.slice(3000, 3200)) {
    const run = { ...scope, ...caseOf(row), runId: row.id, request: 'A card payment', asOf: row.at };
    yield { at: Date.parse(row.at), run, decision: row.amount > 200 ? 'block' : 'allow', confidenceScore: 0.8 };
  }
}

function* requests(data: string): Generator<Step> {
  const { history, queries } = banking77(data);
  const scope = { category: 'support' };
  const notes = history.map(({ text }, i) => ({ ...scope, id: `${i}`, text, at: new Date(START - i * 60_000) }));
  for (let from = 0; from < notes.length; from += 5000) {
    yield { at: START, write: (hindsight): Promise<unknown> => hindsight.retainMany(notes.slice(from, from + 5000)) };
  }
  for (const [i, { text: request, intent }] of queries.entries()) {
    const at = START + i * 60_000;
    if (i % 4 === 0) yield { at, recall: { ...scope, request, limit: 10 } };
    if (i % 10 === 1) yield { at, run: { ...scope, request, runId: `q${i}` }, decision: intent, confidenceScore: 0.9 };
  }
}

function* conversations(data: string): Generator<Step> {
  const scope = { category: 'chat' };
  const turns = readJsonLines<Note>(data, 'locomo-turns.jsonl').map((turn) => ({ ...turn, ...scope }));
  yield { at: START, write: (hindsight): Promise<unknown> => hindsight.retainMany(turns) };
  const questions = readJsonLines<{ userId: string; question: string }>(data, 'locomo-questions.jsonl');
  for (const [i, { userId, question: request }] of questions.entries()) {
    const at = START + i * 60_000;
    const query = { ...scope, userId, request };
    if (i % 2 === 0) yield { at, recall: { ...query, limit: 10 } };
    if (i % 10 === 1) yield { at, run: { ...query, runId: `q${i}` }, decision: 'answer', confidenceScore: 0.7 };
    if (i % 200 === 0) {
      const note = { ...scope, userId, id: `style ${i}`, text: 'Keep answers short.', pinned: true };
      yield { at, write: (hindsight): Promise<unknown> => hindsight.retain(note) };
    }
  }
}

export const workloads = { loans, 'card payments': payments, Banking77: requests, LoCoMo: conversations };
