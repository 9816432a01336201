import * as v from 'valibot';
import { HindsightError } from '../errors.js';
import { ID, type Input, options, type Parsed, parse, parseOptions } from '../input/schema.js';
import { nearMiss } from '../input/spelling.js';
import { digest } from '../records/digest.js';

export const TENANT = {
  /** Nothing crosses tenants. "default" when absent. */
  tenantId: v.optional(ID, 'default'),
};

/** Spread these into the options of a call. */
export const SCOPE = {
  ...TENANT,
  /** The kind of case, such as "credit". Nothing crosses categories. */
  category: ID,
  /** Whose private memory to use, beside what is shared. */
  userId: v.optional(ID),
};

const ONLY_SCOPE = options({ tenantId: SCOPE.tenantId, userId: SCOPE.userId, category: ID });

export type CheckedScope = Parsed<typeof ONLY_SCOPE>;

/** A category needs no settings, so a misspelt one would go without the safeguards of the one that was meant. */
export function checkNearMiss(category: unknown, configured: Iterable<string>): void {
  if (typeof category !== 'string') return;
  const names = [...configured];
  const meant = names.includes(category) ? undefined : nearMiss(parse('category', ID, category), names);
  if (meant === undefined) return;
  throw new HindsightError(
    'invalid_argument',
    `The category "${category}" has no settings, and is nearly "${meant}", which has. Write "${meant}", or add "${category}": {} to categories if it is another one.`,
  );
}

export function checkScope({ tenantId, userId, category }: Input<typeof ONLY_SCOPE>): CheckedScope {
  return parseOptions('The scope', ONLY_SCOPE, { tenantId, userId, category });
}

/** The search partition of this scope's memories. */
export function partitionOf({ tenantId, category, userId }: CheckedScope): string {
  return digest('partition', tenantId, category, userId);
}

/** The scopes whose memories a call in this one may see: its own first, then the shared one. */
export function visibleScopes({ tenantId, category, userId }: CheckedScope): CheckedScope[] {
  const shared = { tenantId, category };
  return userId === undefined ? [shared] : [{ ...shared, userId }, shared];
}

/** The digests of a record's user and subjects. Erasing any of them erases the record. */
export function ownersOf(about: { tenantId: string; userId?: string; subjectId?: string | string[] }): string[] {
  const subjects = [about.subjectId ?? []].flat().map((subject) => digest('subject', about.tenantId, subject));
  return about.userId === undefined ? subjects : [digest('user', about.tenantId, about.userId), ...subjects];
}

/** Notes and runs share the ids of a scope. Their records' claims keep one from replacing the other. */
export function memoryKey({ tenantId, category, userId }: CheckedScope, id: string): string {
  return digest('memory', tenantId, category, userId, id);
}

export function memoriesTag(tenantId: string, category?: string): string {
  return digest('memories', tenantId, category);
}
