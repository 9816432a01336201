import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { ID, IDS, options, parse, parseOptions, recordOf, SHARE, wholeNumber } from '../../src/core/input/schema.js';

const CALL = options({
  category: ID,
  limit: v.optional(wholeNumber(0, 10), 4),
  tags: v.optional(IDS),
  period: v.optional(v.picklist(['hour', 'day', 'month'])),
  triage: v.optional(v.union([v.boolean(), options({ sample: v.optional(SHARE) })])),
  byFact: v.optional(recordOf(v.boolean())),
});

describe('the check of a call', () => {
  it('fills in defaults, and leaves out what is undefined', () => {
    expect(parseOptions('call', CALL, { category: 'a', tags: undefined })).toStrictEqual({ category: 'a', limit: 4 });
  });

  it('keeps a key that every object has', () => {
    expect(Object.keys(parse('x', recordOf(v.boolean()), { constructor: true }))).toEqual(['constructor']);
  });

  it.each([
    [[], 'The argument of call must be an object, and is an array.'],
    [{}, 'category must be a string that is not empty, and is missing.'],
    [{ categroy: 'a' }, 'call has no option "categroy". Did you mean category? It has: category, limit,'],
    [{ category: 'a', tags: ['b', 1] }, 'tags[1] must be a string that is not empty, and is 1.'],
    [{ category: 'a', period: 'my secret' }, 'period must be "hour", "day" or "month", and is another string.'],
    [{ category: 'a', triage: { sample: 2 } }, 'triage.sample must be a number from 0 to 1, and is 2.'],
    [{ category: 'a', triage: { sampel: 1 } }, 'triage has no option "sampel". Did you mean sample?'],
    [{ category: 'a', triage: 1 }, 'triage must be true or false or an object, and is 1.'],
    [{ category: 'a', byFact: new Map() }, 'byFact must be an object, and is an object (Map).'],
    [{ category: 'a', byFact: { age: 'my secret' } }, 'byFact.age must be true or false, and is another string.'],
  ])('names what is wrong with %j, and quotes no value', (given, message) => {
    expect(() => parseOptions('call', CALL, given)).toThrow(
      expect.objectContaining({ code: 'invalid_argument', message: expect.stringContaining(message) }),
    );
  });

  it('tells a limit from a mistake', () => {
    expect(() => parseOptions('call', CALL, { category: 'a', limit: 11 })).toThrow(
      expect.objectContaining({ code: 'limit_exceeded', message: expect.stringContaining('limit is over the limit') }),
    );
  });
});
