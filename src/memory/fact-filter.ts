import { LRUCache } from 'lru-cache';
import { type CategoryOptions, riskOptionsOf } from '../core/domain/category.js';
import type { Facts } from '../core/domain/memory.js';
import { isProtectedAttribute } from '../core/domain/protected-attributes.js';
import { HindsightError } from '../core/errors.js';
import { pastCase } from '../core/horizon.js';
import type { Fact } from '../core/input/facts.js';
import { LIMITS } from '../core/input/limits.js';
import type { Category } from '../core/runtime.js';
import { type Hidden, withoutFields } from './hidden-fields.js';

/** "Foreign Worker", "foreignWorker" and "foreign_worker" are one name. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** Each name by which a setting can hide a fact: "applicant", "sex" or "applicant.sex" for `applicant.sex`. */
export function pathAliases(path: string): string[] {
  const keys = path.split('.').map(folded);
  if (keys.length === 1) return keys;
  const runsFrom = (start: number): string[] =>
    keys.slice(start, start + LIMITS.factsDepth).map((_, i) => keys.slice(start, start + i + 1).join(''));
  return [keys.join(''), ...keys.flatMap((_, start) => runsFrom(start))];
}

/** A prompt may put a person's facts under one of these, and their age is then still the person's. */
const WRAPPER = /^(?:data|file|profile|record|report)s?$/i;
/** A longer name in a text is no fact's, and would be slow to judge. */
const LONGEST_NAME = 256;
const CACHED_NAMES = 500;

type Fate = 'kept' | 'protected' | 'unlisted';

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
  const included = includeFacts && new Set(includeFacts.map(folded));
  const excluded = new Set(hidden.map(folded));
  const allowed = new Set(allowFacts.map(folded));
  const isProtected = (name: string): boolean => decides && isProtectedAttribute(name) && !allowed.has(folded(name));
  // Cached, since every case of a category has much the same names.
  const fates = new LRUCache<string, Fate>({
    max: CACHED_NAMES,
    memoMethod: (name: string): Fate => {
      if (pathAliases(name).some((each) => excluded.has(each)) || included?.has(folded(name)) === false)
        return 'unlisted';
      return isProtected(name) ? 'protected' : 'kept';
    },
  });
  const protects = (name: string): boolean => fates.memo(name) === 'protected';
  const allows = (name: string): boolean => fates.memo(name) === 'kept';
  const reported = new Set<string>();
  const unchecked = new Set([...(includeFacts ?? []), ...named]);
  const admit = (facts: Fact[]): Fact[] => {
    const parent = facts.find(({ path }) => path.length > 1 && included?.has(folded(path[0] ?? '')))?.path;
    if (parent) {
      const message = `includeFacts names "${parent[0]}", which holds other facts. Name each, as in "${parent.join('.')}".`;
      throw new HindsightError('invalid_argument', message);
    }
    // A past case was stored without its excluded facts, so their absence is no misspelling.
    if (unchecked.size > 0 && facts.length > 0 && !pastCase()) {
      const parts = facts.flatMap(({ path }) => pathAliases(path.join('.')).filter((part) => excluded.has(part)));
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
  // A text may hold the facts at any depth, so a setting names a field by any ending of its path.
  const isAmong = (names: Set<string>, path: readonly string[]): boolean => {
    if (names.size === 0) return false;
    const keys = path
      .flatMap((key) => key.slice(0, LONGEST_NAME).split('.'))
      .slice(-LIMITS.factsDepth)
      .map(folded);
    return keys.some((_, i) => names.has(keys.slice(i).join('')));
  };
  const fields: Hidden = {
    isExcluded: (path: readonly string[]) => isAmong(excluded, path),
    isProtected: (path: readonly string[]) => {
      const [name = '', parent = ''] = path
        .slice(-2)
        .map((key) => key.slice(0, LONGEST_NAME))
        .reverse();
      return isProtected(name) && (WRAPPER.test(parent) || isProtected(`${parent}.${name}`)) && !isAmong(allowed, path);
    },
  };
  const scrub = (text: string): string => (decides || excluded.size > 0 ? withoutFields(text, fields) : text);
  return { allows, protects, admit, scrub };
}
