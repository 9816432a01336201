import type { ActionContext } from 'genkit';
import { HindsightError } from '../../core/errors.js';
import { checkId, checkKeys, optional } from '../../core/input/arguments.js';
import type { HindsightPluginOptions, Identity } from './options.js';

function signedIn({ auth }: ActionContext): Identity {
  return { userId: auth?.uid, tenantId: auth?.token?.tenantId ?? auth?.token?.firebase?.tenant ?? auth?.tenantId };
}

/** Who is calling. The authenticated context decides; `claimed` fills in only what it does not say. */
export function identityOf(
  context: ActionContext | undefined,
  claimed: Identity,
  options: HindsightPluginOptions = {},
): Identity {
  const verified = (options.identify ?? signedIn)(context ?? {});
  checkKeys('What identify returns', verified, ['tenantId', 'userId']);
  const settle = (field: keyof Identity): string | undefined => {
    const known = optional(`The context's ${field}`, verified[field] ?? undefined, checkId);
    const given = optional(field, claimed[field], checkId);
    if (known === undefined || given === undefined || known === given) return known ?? given;
    throw new HindsightError(
      'identity_mismatch',
      `The ${field} "${given}" is not that of the signed-in caller. Leave it out: it is taken from Genkit's context.`,
    );
  };
  return { tenantId: settle('tenantId'), userId: settle('userId') };
}
