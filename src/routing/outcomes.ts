import { randomUUID } from 'node:crypto';
import { checkOptions } from '../core/domain/call-options.js';
import { ownersOf } from '../core/domain/scope.js';
import { HindsightError, messageOf } from '../core/errors.js';
import { checkBoolean, checkId } from '../core/input/arguments.js';
import { LIMITS, overLimit } from '../core/input/limits.js';
import { writesAreOff } from '../core/read-only.js';
import { bodyOf, isLive } from '../core/records/record.js';
import { CALLER_OPTIONS, type Chooser, checkCaller, checkPrompt } from './chooser.js';
import type { TierResult } from './learner.js';
import { callsTag, type StoredCall } from './log.js';
import { traitsOf, unpacked } from './traits.js';
import type { TierOutcome } from './types.js';

const EMBEDDED_AT_ONCE = 64;

/** A run may have made several calls, and its outcome is that of each. */
async function fromLog({ runtime }: Chooser, outcome: TierOutcome): Promise<TierResult[]> {
  const { tenantId, runId } = checkCaller(outcome);
  const correct = checkBoolean('correct', outcome.correct);
  const records = await runtime.store.list({ tag: callsTag(tenantId, runId), limit: LIMITS.calls, order: 'newest' });
  if (records.length === 0) {
    throw new HindsightError(
      'not_found',
      `The router's log has no run "${runId}" in the tenant "${tenantId}". Pass its prompt and tier instead.`,
    );
  }
  return records.filter(isLive).flatMap((record) => {
    const { category, traits, attempts } = bodyOf<StoredCall>(record);
    const taken = attempts.findLast(({ success }) => success);
    if (!traits || !taken) return [];
    const common = { tenantId, category, owners: record.owners, traits: unpacked(traits) };
    // A draft that was not good enough to pass on counts against its tier. An outage says nothing of a model.
    const rejected = attempts.filter(({ escalation }) => escalation === 'schema' || escalation === 'low_confidence');
    return [...rejected, taken].map((attempt) => {
      const model = `${attempt.tier} ${attempt.model}`;
      return { ...common, id: `${record.key} ${model}`, model, correct: attempt === taken && correct };
    });
  });
}

function fromPrompt({ settings }: Chooser, outcome: TierOutcome): TierResult & { prompt: string } {
  const caller = checkCaller(outcome);
  const prompt = checkPrompt(outcome.prompt);
  const name = checkId('tier', outcome.tier);
  const tier = settings.tiers.find((each) => each.name === name);
  if (!tier)
    throw new HindsightError(
      'invalid_argument',
      `There is no tier "${name}". The tiers are: ${settings.tiers.map((each) => each.name).join(', ')}.`,
    );
  const model = `${name} ${tier.model}`;
  const { tenantId, category, runId = randomUUID() } = caller;
  return {
    tenantId,
    category,
    id: `${runId} ${model}`,
    owners: ownersOf(caller),
    model,
    correct: checkBoolean('correct', outcome.correct),
    prompt,
    traits: traitsOf(prompt),
  };
}

export async function learn(chooser: Chooser, given: TierOutcome | readonly TierOutcome[]): Promise<void> {
  const outcomes = [given].flat();
  if (outcomes.length > LIMITS.batch)
    throw overLimit('The batch', `${LIMITS.batch} outcomes`, 'Pass them in several calls.');
  for (const outcome of outcomes)
    checkOptions('router.learn', outcome, [...CALLER_OPTIONS, 'prompt', 'tier', 'correct']);
  const isLogged = (outcome: TierOutcome): boolean =>
    outcome?.runId !== undefined && outcome.prompt === undefined && outcome.tier === undefined;
  const told = outcomes
    .filter((outcome) => !isLogged(outcome))
    .map((outcome) => fromPrompt(chooser, outcome))
    .filter(({ category }) => !chooser.isSensitive(category));
  if (writesAreOff()) return;
  const results: TierResult[] = [];
  for (const outcome of outcomes.filter(isLogged)) results.push(...(await fromLog(chooser, outcome)));
  for (let from = 0; from < told.length; from += EMBEDDED_AT_ONCE) {
    const batch = told.slice(from, from + EMBEDDED_AT_ONCE);
    const meanings = await chooser.meaningsOf(batch).catch((error: unknown): [] => {
      chooser.runtime.emit({ type: 'degraded', part: 'embedder', reason: messageOf(error) });
      return [];
    });
    results.push(
      ...batch.map(({ prompt: _prompt, ...result }, i) => ({
        ...result,
        traits: { ...result.traits, meaning: meanings[i] },
      })),
    );
  }
  await chooser.learner.learn(results);
}
