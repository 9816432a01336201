import { SCOPE_OPTIONS } from '../core/domain/call-options.js';
import type { Scope } from '../core/domain/memory.js';
import { type CheckedScope, checkNearMiss, checkScope } from '../core/domain/scope.js';
import { checkId, checkKeys, optional } from '../core/input/arguments.js';
import { checkWritesAreOn } from '../core/read-only.js';
import type { Runtime } from '../core/runtime.js';
import { type ModelCard, modelCard } from '../evidence/risk/card.js';
import { changeHead } from '../evidence/risk/changes.js';
import { settingsOf } from '../evidence/risk/fit.js';
import { activeIn, type Head, type HeadState, knownVersion, readHead, versionsOf } from '../evidence/risk/versions.js';

export interface EstimateVersion {
  version: string;
  /** When it was fitted. */
  at: string;
  cases: number;
  auc: number;
  /** Whether runs use it. */
  active: boolean;
  pinned: boolean;
}

/** The versions of a category's risk estimate. With a `userId`, `list` and `card` give that user's own. */
export interface Estimates {
  /** Newest first. */
  list(scope: Scope): Promise<EstimateVersion[]>;
  /** Makes every run in the category use this version, until `unpin`. Pinning an older one rolls back. */
  pin(query: Omit<Scope, 'userId'> & { version: string; by: string }): Promise<void>;
  /** Goes on to the latest version that passed its trial. */
  unpin(query: Omit<Scope, 'userId'> & { by?: string }): Promise<void>;
  /** The model card of a version, or of the one in use. Nothing while there are too few outcomes. */
  card(query: Scope & { version?: string }): Promise<ModelCard | undefined>;
}

export function estimatesOn(runtime: Runtime): Estimates {
  const scopeOf = (call: string, query: Scope, known: string[]): CheckedScope => {
    checkKeys(`estimates.${call}`, query, known);
    checkNearMiss(query.category, runtime.categories.keys());
    return checkScope(query);
  };
  const setPin = async (scope: CheckedScope, pinned: string | undefined, by?: string): Promise<void> => {
    checkWritesAreOn('A pin');
    const next = ({ head }: HeadState): Head | undefined => (head.pinned === pinned ? undefined : { ...head, pinned });
    await runtime.keys.whenReady('write', async (): Promise<void> => {
      if (pinned !== undefined) await knownVersion(runtime, scope, pinned);
      const author = runtime.redactor(scope.tenantId)(by);
      await changeHead(runtime, scope, { cause: pinned === undefined ? 'unpin' : 'pin', by: author, next });
    });
  };
  return {
    async list(query: Scope): Promise<EstimateVersion[]> {
      const scope = scopeOf('list', query, SCOPE_OPTIONS);
      const { head } = await readHead(runtime, scope);
      const active = activeIn(head, settingsOf(runtime.category(scope.category)));
      const listed: EstimateVersion[] = [];
      for await (const { version, at, model } of versionsOf(runtime, scope)) {
        if (!model) continue;
        const status = { active: version === active, pinned: version === head.pinned };
        listed.push({ version, at: new Date(at).toISOString(), cases: model.cases, auc: model.quality.auc, ...status });
      }
      return listed;
    },
    async pin(query: Parameters<Estimates['pin']>[0]): Promise<void> {
      const scope = scopeOf('pin', query, ['tenantId', 'category', 'version', 'by']);
      return setPin(scope, checkId('version', query.version), checkId('by', query.by));
    },
    async unpin(query: Parameters<Estimates['unpin']>[0]): Promise<void> {
      const scope = scopeOf('unpin', query, ['tenantId', 'category', 'by']);
      return setPin(scope, undefined, optional('by', query.by, checkId));
    },
    async card(query: Parameters<Estimates['card']>[0]): Promise<ModelCard | undefined> {
      const scope = scopeOf('card', query, [...SCOPE_OPTIONS, 'version']);
      const version = optional('version', query.version, checkId);
      return runtime.keys.whenReady('read', () => modelCard(runtime, { ...scope, version }));
    },
  };
}
