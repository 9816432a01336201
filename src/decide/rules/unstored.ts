import { AsyncLocalStorage } from 'node:async_hooks';
import type { Rule } from '../../core/domain/decision.js';
import type { Facts, Memory } from '../../core/domain/memory.js';
import { isPlainObject } from '../../core/input/facts.js';
import type { Category } from '../../core/runtime.js';

const recorded = new AsyncLocalStorage<{ memory: Memory; taken: Set<string> }>();

/**
 * For a stored case that is decided again. A rule that reads a fact which was never stored would quietly pass, so it
 * finds what it found then instead. `taken` gets the ids of such rules.
 */
export function withRecordedRules<T>(memory: Memory, taken: Set<string>, work: () => T): T {
  return recorded.run({ memory, taken }, work);
}

interface Watch {
  facts(facts: Facts): Facts;
  /** Nothing, unless the rule has read a fact that is not stored. */
  finding(): { reasons?: string[] } | undefined;
}

/** Nothing outside `withRecordedRules`. */
export function watchUnstored({ allows }: Category, { id }: Rule): Watch | undefined {
  const past = recorded.getStore();
  if (!past) return undefined;
  let hasRead = false;
  const watched = (facts: object, parent: string): object =>
    new Proxy(facts, {
      get: (target: object, key: string | symbol): unknown => {
        const value = Reflect.get(target, key);
        if (typeof key === 'symbol') return value;
        hasRead ||= !(key in target) && !allows(parent + key);
        return isPlainObject(value) ? watched(value, `${parent}${key}.`) : value;
      },
    });
  return {
    facts: (facts: Facts): Facts => watched(facts, '') as Facts,
    finding: (): ReturnType<Watch['finding']> => {
      if (!hasRead) return undefined;
      const { memory, taken } = past;
      taken.add(id);
      const ruling = [memory, ...(memory.overruled ?? [])].find(
        ({ decidedBy, by }) => decidedBy === 'rule' && by === id,
      );
      return ruling ? { reasons: ruling.reasons ?? [] } : {};
    },
  };
}
