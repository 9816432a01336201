import type { CategoryOptions } from '../core/domain/category.js';
import { riskOptionsOf } from '../core/domain/category.js';
import type { Facts } from '../core/domain/memory.js';
import type { Category } from '../core/runtime.js';

/** "Foreign Worker", "foreignWorker" and "foreign_worker" are one name. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** `"age": 58` as in JSON, even inside a JSON string; or `age: 58` and `age=58`, to the next comma or the line's end. */
const FIELD =
  /\\?"([^"\\\n]{1,64})\\?" ?: ?(?:\\?"[^"\n]{0,200}"|[\w.+-]{1,40}|\[[^[\]{}]{0,400}\]),? ?|(?<![\p{L}\p{N}_-])([\p{L}][\p{L}\p{N}_-]{0,63}) ?[:=] ?[^,;:=\n"{]{1,60}(?:[,;] ?|(?=[\n"])|$)/gu;

export function factsWhere(facts: Facts, allows: (name: string) => boolean): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([name]) => allows(name)));
}

export function factFilter(
  { includeFacts, excludeFacts = [], links = [], amountFact, risk, monitorFacts = {} }: CategoryOptions,
  reportUnmatched: (name: string) => void,
): Pick<Category, 'allows' | 'admit' | 'scrub'> {
  const { directions, reasons } = riskOptionsOf({ risk });
  const hidden = [...excludeFacts, ...Object.keys(monitorFacts)];
  const named = [
    ...hidden,
    ...links,
    ...(amountFact ? [amountFact] : []),
    ...Object.keys({ ...directions, ...reasons }),
  ];
  if (!includeFacts && named.length === 0)
    return { allows: () => true, admit: (facts: Facts) => facts, scrub: (text: string) => text };
  const included = includeFacts && new Set(includeFacts.map(folded));
  const excluded = new Set(hidden.map(folded));
  const allows = (name: string): boolean => !excluded.has(folded(name)) && (included?.has(folded(name)) ?? true);
  const unchecked = new Set([...(includeFacts ?? []), ...named]);
  const admit = (facts: Facts): Facts => {
    const names = unchecked.size > 0 ? Object.keys(facts).map(folded) : [];
    if (names.length > 0) {
      for (const name of unchecked) if (!names.includes(folded(name))) reportUnmatched(name);
      unchecked.clear();
    }
    return factsWhere(facts, allows);
  };
  const scrub = (text: string): string =>
    excluded.size === 0
      ? text
      : text.replace(FIELD, (field: string, quoted?: string, bare?: string) =>
          excluded.has(folded(quoted ?? bare ?? '')) ? '' : field,
        );
  return { allows, admit, scrub };
}
