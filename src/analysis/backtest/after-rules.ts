import type { Runtime } from '../../core/runtime.js';
import { storable } from '../../decide/answer.js';
import { Attempt } from '../../decide/attempt.js';
import { gather } from '../../decide/gather.js';
import { Ladder, ruleInput } from '../../decide/rules/ladder.js';
import { type Side, wordFor } from '../../decide/rules/triage.js';
import type { HindsightFlowOptions } from '../../decide/types.js';

/** The decision that would stand after the rules, had the estimate taken each side. Call it before the case is stored. */
export async function afterRules(runtime: Runtime, options: HindsightFlowOptions): Promise<Record<Side, string>> {
  const category = runtime.category(options.category);
  const words = { accept: wordFor(category, 'accept'), adverse: wordFor(category, 'adverse') };
  if (!category.rules?.some(({ after }) => after)) return words;
  const attempt = new Attempt(runtime, { ...options, readOnly: true });
  const gathered = await gather(attempt);
  const ladder = new Ladder(attempt, ruleInput(attempt, gathered), gathered.absent);
  const standing = async (decision: string, reasons: string[] = []): Promise<string> => {
    const answer = storable(attempt, { response: '', decision, reasons });
    return (await ladder.after({ ...answer, decidedBy: 'estimate' })).decision ?? decision;
  };
  return { accept: await standing(words.accept), adverse: await standing(words.adverse, gathered.given.risk?.reasons) };
}
