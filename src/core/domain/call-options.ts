import type * as v from 'valibot';
import { HindsightError } from '../errors.js';
import { OBJECT, type Parsed, parse, parseOptions } from '../input/schema.js';
import { NOTE } from './memory.js';

type GivenOptions = Record<string, unknown>;

/** The results that a caller may spread into a call's options: a test for each, and its fields. */
const RETURNED: { isIn(given: GivenOptions): unknown; fields: string[] }[] = [
  // A case from a file
  {
    isIn: ({ facts, id, text, outcome }: GivenOptions): unknown => facts && (id ?? text ?? typeof outcome === 'string'),
    fields: ['id', 'caseId', 'text', 'at', 'outcome', 'facts'],
  },
  // A memory
  {
    isIn: ({ id, tenantId, kind, trust, at }: GivenOptions): unknown => id && tenantId && kind && trust && at,
    fields: [
      ...Object.keys(NOTE.entries),
      ...'undated replacedAt source validFrom request response confidenceScore reasons policyVersion'.split(' '),
      ...'reflection lessons inputs toolResults score signals'.split(' '),
      ...'decidedBy by decidedAt referred overruled triageWould'.split(' '),
    ],
  },
  // A run's result or receipt
  {
    isIn: ({ runId, reflection }: GivenOptions): unknown => runId && reflection,
    fields: [
      ...'runId reflection stored degraded recalled previous result decision reasons decidedBy'.split(' '),
      ...'context memories baseRate risk links evidenceMissing heldOut'.split(' '),
    ],
  },
  // An outcome's receipt
  { isIn: ({ ids, stored }: GivenOptions): unknown => ids && stored, fields: ['ids', 'stored', 'ok'] },
];

/** `parseOptions` for a call on a case, into which a whole case, memory or receipt may have been spread. */
export function parseCall<S extends v.GenericSchema & { entries: object }>(
  call: string,
  schema: S,
  value: unknown,
): Parsed<S> {
  const given = parse(`The argument of ${call}`, OBJECT, value);
  const others = Object.keys(given).filter((key) => !Object.hasOwn(schema.entries, key));
  if (others.length === 0) return parseOptions(call, schema, given);
  const spread = RETURNED.flatMap(({ isIn, fields }) => (isIn(given) ? fields : []));
  const own = { ...given };
  for (const key of others) if (own[key] === undefined || spread.includes(key)) delete own[key];
  return parseOptions(call, schema, own);
}

/** The case whose outcomes stay hidden, if any. */
export function checkBlind(blind: boolean | undefined, caseId: string | undefined): string | undefined {
  if (!blind) return undefined;
  if (caseId !== undefined) return caseId;
  throw new HindsightError(
    'invalid_argument',
    'blind hides the outcomes of one case. Pass its caseId, or leave blind out.',
  );
}
