import * as v from 'valibot';
import { type CheckedScope, ownersOf, SCOPE, visibleScopes } from '../../core/domain/scope.js';
import { wasKnown } from '../../core/horizon.js';
import { toJson } from '../../core/input/json.js';
import { LIMITS } from '../../core/input/limits.js';
import { ID, type Input, invalid, options, parseOptions } from '../../core/input/schema.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { bodyOf, isLive, newRecord } from '../../core/records/record.js';
import { applyWarningIfVolatile, type Runtime, writingScope } from '../../core/runtime.js';

const LOOKUP = options({ ...SCOPE, key: ID });
const LEARN = options({ ...LOOKUP.entries, value: v.unknown() });

export interface Corrections {
  /** Keeps any JSON value, in place of the key's last one. Keys ignore letter case and outer spaces. */
  learn(correction: Input<typeof LEARN>): Promise<void>;
  /** The user's own value, or else the shared one. */
  lookup<Value = string>(query: Input<typeof LOOKUP>): Promise<Value | undefined>;
}

function keyIn({ tenantId, category, userId }: CheckedScope, key: string): string {
  // By way of upper case, "Straße" meets "STRASSE".
  const folded = key.trim().toLowerCase().toUpperCase().normalize('NFC');
  return digest('correction', tenantId, category, userId, folded);
}

export function corrections(runtime: Runtime, report: OnDegraded): Corrections {
  return {
    async learn(given: Input<typeof LEARN>): Promise<void> {
      const scope = writingScope(runtime, parseOptions('corrections.learn', LEARN, given));
      runtime.checkNewIds({ tenantId: scope.tenantId, userId: scope.userId });
      const key = keyIn(scope, given.key);
      const value: unknown = JSON.parse(toJson('value', given.value, LIMITS.metadataBytes));
      if (value === null) throw invalid('value', 'a string or another JSON value', given.value);
      const body = { ...scope, ...runtime.redactor(scope.tenantId)({ key: given.key, value }) };
      const [before] = await runtime.store.get([key], report);
      const head = { key, type: 'correction', at: runtime.now(), owners: ownersOf(scope) };
      await applyWarningIfVolatile(runtime, [{ op: 'put', record: newRecord(head, body, before?.revision) }]);
    },
    async lookup<Value>(query: Input<typeof LOOKUP>): Promise<Value | undefined> {
      const { key, ...own } = parseOptions('corrections.lookup', LOOKUP, query);
      const keys = visibleScopes(own).map((scope) => keyIn(scope, key));
      const found = (await runtime.store.get(keys, report)).filter(isLive).find(wasKnown);
      return found && bodyOf<{ value: Value }>(found).value;
    },
  };
}
