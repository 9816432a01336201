import { checkTenant, ownersOf } from '../core/domain/scope.js';
import { HindsightError } from '../core/errors.js';
import { checkId, optional } from '../core/input/arguments.js';

/** A user or a subject, exactly one. */
export interface Person {
  tenantId?: string;
  userId?: string;
  subjectId?: string;
}

export function ownerOf(person: Person): string {
  const [owner, other] = ownersOf({
    tenantId: checkTenant(person.tenantId),
    userId: optional('userId', person.userId, checkId),
    subjectId: optional('subjectId', person.subjectId, checkId),
  });
  if (owner !== undefined && other === undefined) return owner;
  throw new HindsightError('invalid_argument', 'Name either a userId or a subjectId, and not both.');
}
