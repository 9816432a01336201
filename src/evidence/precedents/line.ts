import type { Facts, Memory, Outcome, Trust } from '../../core/domain/memory.js';
import { LABEL_TOKENS, quotation, tokensOf } from '../../core/input/quotation.js';

const SOURCES: Record<Trust, string> = { model: 'a model said', person: 'a person said', confirmed: 'confirmed' };

type Field = [name: string, text: string | undefined];

/** One memory as a dated line of about `tokens` at most. */
export function precedentLine(memory: Memory, tokens: number, freeText = true): string {
  const { decision, confidenceScore, outcome } = memory;
  const head = `${new Date(memory.at).toISOString().slice(0, 10)}, ${sourceOf(memory)}`;
  const verdict = [
    decision !== undefined && `decision: ${quotation(decision, LABEL_TOKENS)}`,
    typeof confidenceScore === 'number' && `confidence: ${confidenceScore.toFixed(2)}`,
  ];
  const ending = outcome && endingOf(outcome, freeText);
  const said: Field = memory.request === undefined ? ['note', memory.text] : ['request', memory.request];
  const room = tokens - tokensOf(joined([head, ...verdict, ending]));
  const known: Field = ['facts', listed(memory.facts)];
  if (!freeText) return joined([head, ...fitted([known], room), ...verdict, ending]);
  const [text, facts, response] = fitted([said, known, ['response', memory.response]], room);
  return joined([head, text, facts, ...verdict, response, ending]);
}

function sourceOf({ trust, request, outcome }: Memory): string {
  if (outcome?.correct === false)
    return `WARNING, not an example: ${trust === 'model' ? 'a model' : 'a person'} said this, and it proved wrong`;
  return trust === 'confirmed' && request !== undefined
    ? 'a model said, and the outcome confirmed'
    : (SOURCES[trust] ?? SOURCES.person);
}

function endingOf({ label, reason }: Outcome, freeText: boolean): string {
  return joined([
    label !== undefined && `outcome: ${quotation(label, LABEL_TOKENS)}`,
    freeText && reason && `because: ${quotation(reason, LABEL_TOKENS * 2)}`,
  ]);
}

function joined(parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' | ');
}

function listed(facts: Facts = {}): string {
  const known = Object.entries(facts).filter(([, value]) => value !== null);
  return known.map(([name, value]) => `${name}=${[value].flat().join(', ')}`).join('; ');
}

/** Shares the room among the fields: the short ones are whole, and the long ones split what is left. */
function fitted(fields: Field[], tokens: number): (string | undefined)[] {
  const present = fields.filter(([, text]) => text).sort(([, a = ''], [, b = '']) => a.length - b.length);
  const shown = new Map<string, string>();
  let room = tokens;
  present.forEach(([name, text = ''], i) => {
    const share = room / (present.length - i) - tokensOf(` | ${name}: `);
    if (share < 3) return;
    const field = `${name}: ${quotation(text, share)}`;
    shown.set(name, field);
    room -= tokensOf(` | ${field}`);
  });
  return fields.map(([name]) => shown.get(name));
}
