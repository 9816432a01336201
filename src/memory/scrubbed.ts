import type { CheckedScope } from '../core/domain/scope.js';
import type { Category, Redactor, Runtime } from '../core/runtime.js';

/** A text or a JSON value, without the excluded, protected and monitored facts that it has as fields. */
export function scrubbed<T>(value: T, { scrub }: Pick<Category, 'scrub'>): T {
  if (value === undefined) return value;
  if (typeof value === 'string') return scrub(value) as T;
  const json = JSON.stringify(value);
  const left = scrub(json);
  return left === json ? value : JSON.parse(left);
}

/** Makes the function that cleans a caller's text for storage: it redacts numbers, and removes hidden facts. */
export function cleanerOf(runtime: Runtime, { tenantId, category }: CheckedScope): Redactor {
  const redact = runtime.redactor(tenantId);
  return <T>(value: T): T => scrubbed(redact(value), runtime.category(category));
}
