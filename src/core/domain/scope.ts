import { HindsightError } from '../errors.js';
import { checkId, optional } from '../input/arguments.js';
import { commonDigest, digest } from '../records/digest.js';
import type { Scope } from './memory.js';

export type CheckedScope = Scope & { tenantId: string };

export function checkTenant(tenantId: unknown): string {
  return optional('tenantId', tenantId, checkId) ?? 'default';
}

/** Each way to misspell an option that guards something, in lower case and without `_` or `-`. */
const MEANT = new Map([
  ...['tenantId', 'userId', 'subjectId', 'caseId', 'runId', 'policyVersion', 'readOnly', 'asOf'].map(
    (name) => [name.toLowerCase(), name] as const,
  ),
  ...Object.entries({ tenant: 'tenantId', user: 'userId', uid: 'userId', subject: 'subjectId' }),
]);

const RIGHT = new Set([...MEANT.values(), 'category', 'id', 'text', 'request', 'facts', 'decision', 'at', 'outcome']);

/** Other unknown fields are ignored, so that objects can be spread. An ignored `userID` would publish a private memory. */
export function checkSpelling(given: object): void {
  for (const key of Object.keys(given)) {
    if (RIGHT.has(key)) continue;
    const meant = MEANT.get(key.toLowerCase().replace(/[_-]/g, ''));
    if (meant === undefined || meant === key || Reflect.get(given, meant) !== undefined) continue;
    if (Reflect.get(given, key) === undefined) continue;
    throw new HindsightError('invalid_argument', `There is no option "${key}". Write ${meant}.`);
  }
}

export function checkScope(given: Scope): CheckedScope {
  checkSpelling(given);
  const { tenantId, userId, category } = given;
  return {
    tenantId: checkTenant(tenantId),
    ...(userId !== undefined && { userId: checkId('userId', userId) }),
    category: checkId('category', category),
  };
}

/** Where a memory written in this scope is searched. */
export function partitionOf({ tenantId, category, userId }: CheckedScope): string {
  return userId === undefined
    ? commonDigest('partition', tenantId, category, userId)
    : digest('partition', tenantId, category, userId);
}

/** The scopes whose memories a call in this one may see: its own first, then the shared one. */
export function visibleScopes({ tenantId, category, userId }: CheckedScope): CheckedScope[] {
  const shared = { tenantId, category };
  return userId === undefined ? [shared] : [{ ...shared, userId }, shared];
}

/** The people whose erasure takes a record. */
export function ownersOf(about: { tenantId: string; userId?: string; subjectId?: string | string[] }): string[] {
  const subjects = [about.subjectId ?? []].flat().map((subject) => digest('subject', about.tenantId, subject));
  return about.userId === undefined ? subjects : [digest('user', about.tenantId, about.userId), ...subjects];
}

/** Notes and runs share the ids of a scope. Their records' claims keep one from replacing the other. */
export function memoryKey({ tenantId, category, userId }: CheckedScope, id: string): string {
  return digest('memory', tenantId, category, userId, id);
}

export function memoriesTag(tenantId: string, category?: string): string {
  return commonDigest('memories', tenantId, category);
}
