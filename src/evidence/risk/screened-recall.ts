import { hasFacts } from '../../core/domain/memory.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { redirectToArm } from '../../core/horizon.js';
import type { Embedding } from '../../core/ports/embedder.js';
import { type Recollection, recall } from '../../memory/recall.js';
import type { Inquiry, Retrieval } from '../source.js';
import { fitFor } from './choice.js';
import { fitsOf } from './fits.js';

/**
 * A recall that ignores the facts that the scope's fit leaves out. The search decides which fit applies, so it uses the
 * last one, and is repeated in the rare case that the two leave out different facts.
 */
export async function screenedRecall(asked: Inquiry, embedding?: Promise<Embedding | undefined>): Retrieval {
  const inquiry = redirectToArm(asked);
  const { runtime, query, category, report } = inquiry;
  const compares = query.limit > 0 || query.wants?.neighbours;
  if (!isDecisionCategory(category) || !hasFacts(query.facts) || !(compares || query.wants?.counts))
    return recall(runtime, query, report, embedding);

  const search = (ignored: number[]): Promise<Recollection> =>
    recall(runtime, { ...query, ignored, wants: { ...query.wants, counts: true } }, report, embedding);
  const shared = { tenantId: query.tenantId, category: query.category, until: query.until };
  const assumed = fitsOf(runtime).peek(shared)?.ignored ?? [];
  const first = search(assumed);
  const counting = first.then(({ counts }) => counts());
  const { fit, screened = fit } = await fitFor(inquiry, counting);
  const ignored = screened?.ignored ?? [];
  const held = fitsOf(runtime).peek(shared);
  if (held && screened) held.ignored = ignored;
  const found = await (compares && ignored.join() !== assumed.join() ? search(ignored) : first);
  return { ...found, fit, leftOut: screened?.leftOut };
}
