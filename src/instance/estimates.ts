import * as v from 'valibot';
import type { Scope } from '../core/domain/memory.js';
import { type CheckedScope, SCOPE, TENANT } from '../core/domain/scope.js';
import { ID, type Input, options, parseOptions } from '../core/input/schema.js';
import { checkWritesAreOn } from '../core/read-only.js';
import type { Runtime } from '../core/runtime.js';
import { type ModelCard, modelCard } from '../evidence/risk/card.js';
import { changeHead } from '../evidence/risk/changes.js';
import { settingsDigest } from '../evidence/risk/fit.js';
import {
  activeVersion,
  type Head,
  type HeadState,
  knownVersion,
  readHead,
  readVersions,
} from '../evidence/risk/versions.js';

const LIST = options(SCOPE);
const CARD = options({ ...SCOPE, version: v.optional(ID) });
const PIN = options({ ...TENANT, category: ID, version: ID, by: ID });
const UNPIN = options({ ...TENANT, category: ID, by: v.optional(ID) });

/** With no version, the pin is removed. */
type PinChange = CheckedScope & { version?: string; by?: string };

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
  pin(query: Input<typeof PIN>): Promise<void>;
  /** Returns to the latest version that passed its trial. */
  unpin(query: Input<typeof UNPIN>): Promise<void>;
  /** The model card of a version, or of the one in use. Undefined while there are too few outcomes. */
  card(query: Input<typeof CARD>): Promise<ModelCard | undefined>;
}

export function estimatesOn(runtime: Runtime): Estimates {
  const setPin = async ({ version: pinned, by, ...scope }: PinChange): Promise<void> => {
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
      const scope = parseOptions('estimates.list', LIST, query);
      const { head } = await readHead(runtime, scope);
      const active = activeVersion(head, settingsDigest(runtime.category(scope.category)));
      const listed: EstimateVersion[] = [];
      for await (const { version, at, model } of readVersions(runtime, scope)) {
        if (!model) continue;
        const status = { active: version === active, pinned: version === head.pinned };
        listed.push({ version, at: new Date(at).toISOString(), cases: model.cases, auc: model.quality.auc, ...status });
      }
      return listed;
    },
    pin: (query: Input<typeof PIN>) => setPin(parseOptions('estimates.pin', PIN, query)),
    unpin: (query: Input<typeof UNPIN>) => setPin(parseOptions('estimates.unpin', UNPIN, query)),
    card: (query: Input<typeof CARD>) => modelCard(runtime, parseOptions('estimates.card', CARD, query)),
  };
}
