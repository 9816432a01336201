import { html } from 'hono/html';
import { decisionMeaning } from '../../../core/domain/vocabulary.js';
import { hasCode, messageOf } from '../../../core/errors.js';
import { reporter } from '../../../core/events.js';
import { asFinal, findCase, findFinal, type StoredMemory } from '../../../decide/person/final-decision.js';
import { override } from '../../../decide/person/override.js';
import { checkFree, releaseCase, takeCase } from '../../../decide/person/taken.js';
import { whoDecided } from '../cases.js';
import { time } from '../format.js';
import { refusal } from '../forms.js';
import type { Content } from '../parts.js';
import type { Visit } from '../visit.js';
import { type Act, button, type Card, clear, conflict, DECISION_FIELDS, tickedReasons } from './cards.js';
import { type Done, doneWith, gone } from './receipts.js';

function changedSince(card: Card, decision: string, ofCase: StoredMemory[]): Content {
  const standing = findFinal(ofCase)?.memory;
  const final = standing && asFinal(standing);
  const said = final && html` It now stands at “${final.decision}” ${whoDecided(standing)}, since ${time(final.at)}.`;
  const warning = ['Your decision is not recorded yet. This case has changed since the page that you saw.', said];
  const replace = button(`Replace it with “${decision}”`, [
    'decide',
    card.suffix,
    decision,
    ofCase.at(-1)?.record.revision,
  ]);
  return conflict(
    card,
    warning,
    Boolean(final?.reasons.length) && `The reasons: ${final?.reasons.join('; ')}`,
    replace,
  );
}

function reasonsOn({ runtime }: Visit, { category, typed }: Card, decision: string): string[] {
  const ticked = tickedReasons(typed);
  if (ticked.length > 0 && decisionMeaning(runtime.category(category), decision) === 'accept')
    throw refusal(`The ticked reasons speak against the case. Untick them to ${decision} it.`);
  return [...ticked, ...(typed.reasons?.split(/\s*\n\s*/) ?? [])];
}

/** Claims, releases or decides a case. All fail in an outage, when other reviewers' actions cannot be seen. */
export async function workCase(visit: Visit, card: Card, act: Act, by: string): Promise<Done | undefined> {
  const [{ runtime }, [verb, , word, seen = card.state]] = [visit.site, act];
  const named = { tenantId: visit.tenantId, category: card.category, userId: card.userId, runId: card.id };
  const ofCase = await findCase(runtime, named).catch((cause: unknown): never => {
    throw hasCode(cause, 'not_found') ? gone() : cause;
  });
  const { memory } = ofCase.at(-1) as StoredMemory;
  if (verb !== 'decide') {
    await (verb === 'take' ? takeCase(runtime, memory, by, word) : releaseCase(runtime, memory, by));
    return undefined;
  }
  const said = { ...named, decision: word ?? '', reasons: reasonsOn(visit, card, word ?? ''), by };
  await checkFree(runtime, memory, [by]);
  const isAsSeen = (now: StoredMemory[]): boolean => {
    if (now.at(-1)?.record.revision === seen?.split('.')[0]) return true;
    card.problem = changedSince(card, said.decision, now);
    return false;
  };
  const receipt = await runtime.keys.whenReady('write', () => override(runtime, said, isAsSeen));
  if (card.problem) return undefined;
  clear(card, DECISION_FIELDS);
  // The decision is stored even if this fails, and a claim expires by itself.
  await releaseCase(runtime, memory, by).catch((error: unknown) =>
    reporter(runtime)({ part: 'queue', reason: messageOf(error) }),
  );
  const saved = receipt.stored === 'volatile' ? 'volatile' : 'decided';
  return doneWith(visit, { ...card, id: receipt.runId ?? card.id }, saved);
}
