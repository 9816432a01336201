import type * as v from 'valibot';
import { HindsightError } from '../errors.js';
import { checkBoolean, checkKeys, checkObject, optional } from '../input/arguments.js';
import { OBJECT, type Parsed, parse, parseOptions } from '../input/schema.js';

export const SCOPE_OPTIONS = ['tenantId', 'category', 'userId'];

export const NOTE_OPTIONS = [
  ...SCOPE_OPTIONS,
  ...'id text kind facts trust decision subjectId caseId threadId metadata at outcome pinned replaces'.split(' '),
];

export const OUTCOME_OPTIONS = ['label', 'correct', 'reason', 'by', 'at'];

type Given = Record<string, unknown>;

/** What the package returns, and a caller may spread into a call: how to tell each, and its fields. */
const RETURNED: { isIn(given: Given): unknown; fields: string[] }[] = [
  // A case from a file
  {
    isIn: ({ facts, id, text, outcome }: Given): unknown => facts && (id ?? text ?? typeof outcome === 'string'),
    fields: ['id', 'caseId', 'text', 'at', 'outcome', 'facts'],
  },
  // A memory
  {
    isIn: ({ id, tenantId, kind, trust, at }: Given): unknown => id && tenantId && kind && trust && at,
    fields: [
      ...NOTE_OPTIONS,
      ...'undated replacedAt source validFrom request response confidenceScore reasons policyVersion'.split(' '),
      ...'reflection lessons inputs toolResults score signals decidedBy by decidedAt referred overruled triageWould'.split(
        ' ',
      ),
    ],
  },
  // A run's result or receipt
  {
    isIn: ({ runId, reflection }: Given): unknown => runId && reflection,
    fields: [
      ...'runId reflection stored degraded recalled previous result decision reasons decidedBy'.split(' '),
      ...'context memories baseRate risk links evidenceMissing heldOut'.split(' '),
    ],
  },
  // An outcome's receipt
  { isIn: ({ ids, stored }: Given): unknown => ids && stored, fields: ['ids', 'stored', 'ok'] },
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

/** `checkKeys` for a call on a case, into which a whole case, memory or receipt may have been spread. */
export function checkOptions(call: string, value: unknown, known: readonly string[]): void {
  const given = checkObject(`The argument of ${call}`, value);
  const others = Object.keys(given).filter((key) => given[key] !== undefined && !known.includes(key));
  if (others.length === 0) return;
  const spread = RETURNED.flatMap(({ isIn, fields }) => (isIn(given) ? fields : []));
  checkKeys(call, Object.fromEntries(others.filter((key) => !spread.includes(key)).map((key) => [key, true])), known);
}

/** The case whose outcomes stay hidden, if any. */
export function checkBlind(blind: unknown, caseId: string | undefined): string | undefined {
  if (!optional('blind', blind, checkBoolean)) return undefined;
  if (caseId !== undefined) return caseId;
  throw new HindsightError(
    'invalid_argument',
    'blind hides the outcomes of one case. Pass its caseId, or leave blind out.',
  );
}
