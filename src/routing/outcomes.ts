import { randomUUID } from 'node:crypto';
import { parseCall } from '../core/domain/call-options.js';
import { ownersOf } from '../core/domain/scope.js';
import { HindsightError, messageOf } from '../core/errors.js';
import { LIMITS, overLimit } from '../core/input/limits.js';
import { invalid, type Parsed } from '../core/input/schema.js';
import { writesAreOff } from '../core/read-only.js';
import { bodyOf, isLive } from '../core/records/record.js';
import type { Chooser } from './chooser.js';
import type { TierResult } from './learner.js';
import { callsTag, type StoredCall } from './log.js';
import { traitsOf } from './traits.js';
import { TIER_OUTCOME, type TierOutcome } from './types.js';

const EMBEDDED_AT_ONCE = 64;

type CheckedTierOutcome = Parsed<typeof TIER_OUTCOME>;

/** A run may have made several calls, and its outcome is that of each. */
async function fromLog({ runtime }: Chooser, { tenantId, runId, correct }: CheckedTierOutcome): Promise<TierResult[]> {
  const records = await runtime.store.list({ tag: callsTag(tenantId, runId), limit: LIMITS.calls, order: 'newest' });
  if (records.length === 0) {
    const message = `The router's log has no run "${runId}" in the tenant "${tenantId}". Pass its prompt and tier instead.`;
    throw new HindsightError('not_found', message);
  }
  return records.filter(isLive).flatMap((record) => {
    const { category, traits, attempts } = bodyOf<StoredCall>(record);
    const taken = attempts.findLast(({ success }) => success);
    if (!traits || !taken) return [];
    // A draft that was rejected counts against its tier. An outage says nothing of a model.
    const rejected = attempts.filter(({ escalation }) => escalation === 'schema' || escalation === 'low_confidence');
    return [...rejected, taken].map((attempt) => {
      const model = `${attempt.tier} ${attempt.model}`;
      const example = { model, correct: attempt === taken && correct, ...traits };
      return { tenantId, category, id: `${record.key} ${model}`, owners: record.owners, example };
    });
  });
}

function fromPrompt({ settings: { tiers } }: Chooser, outcome: CheckedTierOutcome): TierResult & { prompt: string } {
  const { tenantId, category, runId = randomUUID(), prompt, tier: name, correct } = outcome;
  if (prompt === undefined) throw invalid('prompt', 'a string', prompt);
  const tier = tiers.find((each) => each.name === name);
  if (!tier) throw invalid('tier', `one of the router's tiers (${tiers.map((each) => each.name).join(', ')})`, name);
  const model = `${name} ${tier.model}`;
  const example = { model, correct, ...traitsOf(prompt) };
  return { tenantId, category, id: `${runId} ${model}`, owners: ownersOf(outcome), prompt, example };
}

export async function learn(chooser: Chooser, given: TierOutcome | readonly TierOutcome[]): Promise<void> {
  const list = [given].flat();
  if (list.length > LIMITS.batch)
    throw overLimit('The batch', `${LIMITS.batch} outcomes`, 'Pass them in several calls.');
  const outcomes = list.map((outcome) => parseCall('router.learn', TIER_OUTCOME, outcome));
  const isLogged = ({ runId, prompt, tier }: CheckedTierOutcome): boolean =>
    runId !== undefined && (prompt ?? tier) === undefined;
  const told = outcomes
    .filter((outcome) => !isLogged(outcome))
    .map((outcome) => fromPrompt(chooser, outcome))
    .filter(({ category }) => !chooser.isSensitive(category));
  if (writesAreOff()) return;
  const logged: TierResult[] = [];
  for (const outcome of outcomes.filter(isLogged)) logged.push(...(await fromLog(chooser, outcome)));
  for (let from = 0; from < told.length; from += EMBEDDED_AT_ONCE) {
    const batch = told.slice(from, from + EMBEDDED_AT_ONCE);
    const meanings = await chooser.meaningsOf(batch).catch((error: unknown): [] => {
      chooser.runtime.emit({ type: 'degraded', part: 'embedder', reason: messageOf(error) });
      return [];
    });
    for (const [i, { example }] of batch.entries()) example.meaning = meanings[i];
  }
  await chooser.learner.learn([...logged, ...told]);
}
