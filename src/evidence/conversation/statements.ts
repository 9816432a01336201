import type { Memory } from '../../core/domain/memory.js';
import { statementIn } from '../../memory/search/index.js';

const SHOWN = 8;

export function saidIn({ request, text }: Memory): string {
  return request ?? text;
}

/** Of a user's memories, newest first: the weightiest of those that tell of a change, or state anything `since` then. */
export function statementsAmong(newestFirst: readonly Memory[], since: string): Memory[] {
  const distinct = [...new Map(newestFirst.toReversed().map((memory) => [saidIn(memory), memory])).values()];
  const own = newestFirst.filter((memory) => distinct.includes(memory));
  const stating = own.flatMap((memory) => {
    const stated = statementIn(saidIn(memory));
    return stated && (stated.isNews || memory.at >= since) ? { memory, ...stated } : [];
  });
  const chosen = new Set(
    stating
      .sort((a, b) => b.weight - a.weight)
      .slice(0, SHOWN)
      .map(({ memory }) => memory),
  );
  return own.filter((memory) => chosen.has(memory));
}
