import { type Gap, mismatchOf } from './model/familiarity.js';
import type { Inputs, Model } from './model/model.js';

const MOST_NAMED = 5;
const CAUSES: Record<Gap['cause'], string> = {
  missing: 'is missing',
  unreadable: 'cannot be read as in past cases',
  new: 'has a value that no past case had',
  scale: 'is far outside its past range, as if in another unit',
};

/** Why the case gets no estimate, if its facts do not match the history. It names facts, and never a value. */
export function mismatchIn(model: Model, inputs: Inputs): string | undefined {
  const gaps = mismatchOf(model, inputs).map(({ term, cause }) => `"${term.link ?? term.name}" ${CAUSES[cause]}`);
  if (gaps.length === 0) return undefined;
  const named = [...new Set(gaps)].slice(0, MOST_NAMED).join('; ');
  return `There is no risk estimate, because the case lacks most of what it relies on: ${named}. Send the facts with the names and units of the history.`;
}
