import type { Facts, FactValue } from '../domain/memory.js';
import { checkId, checkObject, invalid } from './arguments.js';
import { inKib, LIMITS, overLimit } from './limits.js';

/** A copy of the facts, without those that are `undefined`. */
export function checkFacts(name: string, value: unknown): Facts {
  const entries = Object.entries(checkObject(name, value)).filter(([, fact]) => fact !== undefined);
  if (entries.length > LIMITS.facts) throw overLimit(name, `${LIMITS.facts} facts`, 'Keep the rest in metadata.');
  const facts = Object.fromEntries(
    entries.map(([key, fact]) => [checkId(`A name in ${name}`, key), checkFact(`${name}.${key}`, fact)]),
  );
  if (Buffer.byteLength(JSON.stringify(facts)) > LIMITS.factsBytes) throw tooLarge(name);
  return facts;
}

/** "Annual Income", "annualIncome" and "annual_income" name one fact. Stored indexes depend on this. */
export function factKey(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

function checkFact(name: string, fact: unknown): FactValue {
  if ((typeof fact === 'string' || Array.isArray(fact)) && fact.length > LIMITS.factsBytes) throw tooLarge(name);
  if (fact === null || typeof fact === 'string' || typeof fact === 'boolean') return fact;
  if (typeof fact === 'number' && Number.isFinite(fact)) return fact;
  const list = Array.isArray(fact) ? Array.from(fact) : undefined;
  if (list?.every((item) => typeof item === 'string')) {
    // Before it becomes JSON: a short list that repeats one long string can stand for gigabytes.
    if (list.reduce((length, item) => length + item.length, 0) > LIMITS.factsBytes) throw tooLarge(name);
    return list;
  }
  throw invalid(name, 'a string, a finite number, a boolean, null or an array of strings', fact);
}

function tooLarge(name: string): Error {
  return overLimit(name, inKib(LIMITS.factsBytes), 'Long text belongs in the request or the note.');
}
