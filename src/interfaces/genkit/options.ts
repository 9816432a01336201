import type { ActionContext } from 'genkit';
import type { Hindsight } from '../../instance/instance.js';
import type { Router } from '../../routing/types.js';

export interface Identity {
  tenantId?: string;
  userId?: string;
}

export interface HindsightPluginOptions {
  /** The default instance when absent. */
  hindsight?: Hindsight;
  router?: Router;
  /** Who is calling, from Genkit's context. When absent, `auth.uid` and the tenant in the verified claims. */
  identify?: (context: ActionContext) => Identity;
  /** Recalls, and writes nothing: for a process that runs evaluations. */
  readOnly?: boolean;
}
