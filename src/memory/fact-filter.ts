import type { CategoryOptions } from '../core/domain/category.js';
import { riskOptionsOf } from '../core/domain/category.js';
import type { Facts } from '../core/domain/memory.js';
import { isProtectedAttribute } from '../core/domain/protected-attributes.js';
import { HindsightError } from '../core/errors.js';
import type { Fact } from '../core/input/facts.js';
import { LIMITS } from '../core/input/limits.js';
import type { Category } from '../core/runtime.js';

/** "Foreign Worker", "foreignWorker" and "foreign_worker" are one name. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** Each name by which a setting can hide a fact: "applicant", "sex" or "applicant.sex" for `applicant.sex`. */
export function namesIn(path: string): string[] {
  const keys = path.split('.').map(folded);
  if (keys.length === 1) return keys;
  const runsFrom = (start: number): string[] =>
    keys.slice(start, start + LIMITS.factsDepth).map((_, i) => keys.slice(start, start + i + 1).join(''));
  return [keys.join(''), ...keys.flatMap((_, start) => runsFrom(start))];
}

/** The start of a field: `"age":` as in JSON, even inside a JSON string; `'age':`; or `age:` and `age=`. */
const NAME =
  /\\?(["'])([^"'\\\n]{1,64})\\?\1\s{0,8}:\s{0,8}|(?<![\p{L}\p{N}_-])(\p{L}[\p{L}\p{N}_-]{0,63}) ?[:=] {0,8}/gu;
/** Its value: quoted, a list, a number, up to three words that end a line or an item, or else one word. */
const VALUE =
  /(?:\\?(["'])[^"'\n]{0,200}\1|\[[^[\]{}]{0,400}\]|-?\d[\d./-]{0,24}(?<=\d)|\p{L}[\p{L}/-]{0,40}(?: [\p{L}-]{1,40}){0,2}(?=[,;\n]|$)|[\p{L}\p{N}_/-]{1,40})[,;]? ?/uy;

function withoutFields(text: string, isHidden: (name: string) => boolean): string {
  let [kept, from] = ['', 0];
  for (const { 0: start, 2: quoted, 3: bare, index } of text.matchAll(NAME)) {
    VALUE.lastIndex = index + start.length;
    if (index < from || !isHidden(quoted ?? bare ?? '') || !VALUE.test(text)) continue;
    kept += text.slice(from, index);
    from = VALUE.lastIndex;
  }
  return kept + text.slice(from);
}

export function factsWhere(facts: Facts, allows: (name: string) => boolean): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([name]) => allows(name)));
}

export function factFilter(
  options: CategoryOptions,
  report: (name: string, type: 'unmatched_fact' | 'protected_fact') => void,
): Pick<Category, 'allows' | 'protects' | 'admit' | 'scrub'> {
  const { includeFacts, excludeFacts = [], allowFacts = [], links = [], amountFact, risk, monitorFacts = {} } = options;
  const decides = Boolean(options.adverseOutcomes?.length);
  const { directions, reasons } = riskOptionsOf({ risk });
  const hidden = [...excludeFacts, ...Object.keys(monitorFacts)];
  const named = [
    ...hidden,
    ...links,
    ...(amountFact ? [amountFact] : []),
    ...Object.keys({ ...directions, ...reasons }),
  ];
  if (!decides && !includeFacts && named.length === 0)
    return {
      allows: () => true,
      protects: () => false,
      admit: (facts: Fact[]) => facts,
      scrub: (text: string) => text,
    };
  const included = includeFacts && new Set(includeFacts.map(folded));
  const excluded = new Set(hidden.map(folded));
  const allowed = new Set(allowFacts.map(folded));
  const isListed = (name: string): boolean =>
    !namesIn(name).some((each) => excluded.has(each)) && (included?.has(folded(name)) ?? true);
  const isProtected = (name: string): boolean => decides && isProtectedAttribute(name) && !allowed.has(folded(name));
  const protects = (name: string): boolean => isProtected(name) && isListed(name);
  const allows = (name: string): boolean => isListed(name) && !isProtected(name);
  const reported = new Set<string>();
  const unchecked = new Set([...(includeFacts ?? []), ...named]);
  const admit = (facts: Fact[]): Fact[] => {
    const parent = facts.find(({ path }) => path.length > 1 && included?.has(folded(path[0] ?? '')))?.path;
    if (parent) {
      const message = `includeFacts names "${parent[0]}", which holds other facts. Name each, as in "${parent.join('.')}".`;
      throw new HindsightError('invalid_argument', message);
    }
    if (unchecked.size > 0 && facts.length > 0) {
      const parts = facts.flatMap(({ path }) => namesIn(path.join('.')).filter((part) => excluded.has(part)));
      const names = new Set([...facts.map(({ name }) => folded(name)), ...parts]);
      for (const name of unchecked) if (!names.has(folded(name))) report(name, 'unmatched_fact');
      unchecked.clear();
    }
    for (const { name, path } of facts) {
      if (!protects(path.join('.')) || reported.has(folded(name)) || reported.size >= LIMITS.facts) continue;
      reported.add(folded(name));
      report(name, 'protected_fact');
    }
    return facts.filter(({ path }) => allows(path.join('.')));
  };
  const isHidden = (name: string): boolean => excluded.has(folded(name)) || isProtected(name);
  const scrub = (text: string): string => (decides || excluded.size > 0 ? withoutFields(text, isHidden) : text);
  return { allows, protects, admit, scrub };
}
