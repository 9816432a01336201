import * as v from 'valibot';
import { LIMITS } from './limits.js';
import { type Schema, satisfying, wholeNumber } from './schema.js';

/** Reads what `cursorAfter` wrote. */
export const CURSOR: Schema<string, { at: number; revision: string }> = v.pipe(
  satisfying<string>(
    'the "next" of an earlier page',
    (text) => typeof text === 'string' && /^-?\d{1,16}_\w{1,64}$/.test(text),
  ),
  v.transform((text) => ({ at: Number.parseInt(text, 10), revision: text.slice(text.indexOf('_') + 1) })),
);

/** Spread these into the options of a call that lists. */
export const PAGING = {
  /** 50 when absent. */
  limit: v.optional(wholeNumber(1, LIMITS.recall), 50),
  /** The `next` of the page before. */
  after: v.optional(CURSOR),
};
