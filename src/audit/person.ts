import * as v from 'valibot';
import { ownersOf, TENANT } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { ID, type Input, options, parseOptions } from '../core/input/schema.js';

/** A user or a subject, exactly one. */
export const PERSON = options({ ...TENANT, userId: v.optional(ID), subjectId: v.optional(ID) });
export type Person = Input<typeof PERSON>;

export function ownerOf({ tenantId, userId, subjectId }: Person): string {
  const [owner, other] = ownersOf(parseOptions('The person', PERSON, { tenantId, userId, subjectId }));
  if (owner !== undefined && other === undefined) return owner;
  throw new HindsightError('invalid_argument', 'Name either a userId or a subjectId, and not both.');
}
