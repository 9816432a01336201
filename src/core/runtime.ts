import type { CategoryOptions } from './domain/category.js';
import type { Memory, Scope } from './domain/memory.js';
import { type CheckedScope, checkNearMiss, checkScope } from './domain/scope.js';
import { HindsightError } from './errors.js';
import type { Emit } from './events.js';
import type { Fact } from './input/facts.js';
import type { Embeddings } from './ports/embedder.js';
import type { Keys } from './ports/keys.js';
import type { AttachedServer } from './ports/recall-server.js';
import type { Reranker } from './ports/reranker.js';
import type { Durability, OnDegraded, Start, Store, Write } from './ports/store.js';
import { writesAreOff } from './read-only.js';
import type { RecordEvent, StoredRecord } from './records/record.js';

export interface Category extends CategoryOptions {
  /** Whether the category keeps a fact of this name. For a nested one, pass its keys with dots between. */
  allows(fact: string): boolean;
  /** Whether it leaves a fact out only because that is a protected attribute. */
  protects(fact: string): boolean;
  /** The allowed facts of a new case. Reports a protected attribute, and a listed name that has matched nothing. */
  admit(facts: Fact[]): Fact[];
  /** A text without the excluded, protected and monitored facts that it spells out as fields. */
  scrub(text: string): string;
}

/** An audit record before it is sealed. */
export interface AuditEntry extends Pick<StoredRecord, 'key' | 'type' | 'at' | 'tags' | 'owners' | 'claim' | 'quotes'> {
  body: object;
  /** The category whose retention rule applies, and that rule. */
  retention?: { category: string; days?: number };
  revision?: string;
  began?: Start;
}

export interface AuditTrail {
  catchUp(tenantId: string, report?: OnDegraded): Promise<void>;
  append(
    tenantId: string,
    entries: readonly AuditEntry[],
    alongside?: readonly Write[],
    report?: OnDegraded,
  ): Promise<Durability>;
  /** Writes a closing for this writer's loose ends of the trail. With `last`, background closing stops. */
  closeEnds(last?: boolean): Promise<void>;
  /** Writes closings for all writers' loose ends since the last search, and counts them. */
  closeAll(tenantId: string, now: number): Promise<number>;
}

/** A copy of a text or a JSON value, with a token in the place of each sensitive number. */
export type Redactor = <T>(value: T) => T;

/** Draws facts from runs, after their responses have gone. */
export interface Extraction {
  /** The job for a run's batch, if its category wants one. */
  jobFor(run: Memory): Write[];
  /** Starts on the jobs of a batch that has been stored, unless the host is short-lived. */
  start(jobs: readonly Write[]): void;
  /** Runs every pending job, from any process. `failure` says why some are still pending. */
  flush(): Promise<{ done: number; failure?: string }>;
  close(): void;
}

/** What the features of one instance share. */
export interface Runtime {
  store: Store;
  trail: AuditTrail;
  embeddings?: Embeddings;
  reranker?: Reranker;
  model?: (prompt: string) => Promise<string>;
  extraction?: Extraction;
  server?: AttachedServer;
  /** In milliseconds since 1970. */
  now(): number;
  deadlineMs: number;
  /** The host may freeze or end the process after any response, so a call starts no work that it does not finish. */
  shortLived: boolean;
  emit: Emit;
  redactor(tenantId: string): Redactor;
  /** Refuses ids, by their names, that hold a number which redaction would hide. */
  checkNewIds(ids: Record<string, string | string[] | undefined>): void;
  category(name: string): Category;
  /** The configured categories. */
  categories: ReadonlyMap<string, Category>;
  keys: Keys;
  /** The audit record of a run's outcome. */
  auditOutcome(run: Pick<Memory, 'id' | 'tenantId' | 'userId' | 'category'>, outcome: RecordEvent): AuditEntry;
}

/** The scope of a call that writes a memory. */
export function writingScope(runtime: Runtime, given: Scope): CheckedScope {
  const scope = checkScope(given);
  checkNearMiss(scope.category, runtime.categories.keys());
  if (scope.userId === undefined && runtime.category(scope.category).private) {
    throw new HindsightError(
      'user_required',
      `The category "${scope.category}" is private. Pass the signed-in user as userId.`,
    );
  }
  return scope;
}

/** Applies a batch, and emits `volatile_write` if it is not durable, for callers with no `stored` to return. */
export async function applyWarningIfVolatile({ store, emit }: Runtime, writes: readonly Write[]): Promise<void> {
  if (writesAreOff()) return;
  if ((await store.apply(writes)) === 'volatile') emit({ type: 'volatile_write' });
}
