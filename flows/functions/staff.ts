import { z } from 'genkit';

export interface Staff {
  tenantId: string;
  /** May change lessons and close incidents on the dashboard. */
  isManager: boolean;
  /** May approve and decline cases there. */
  decides: boolean;
}

const Tenant = z.string().min(1).optional();
const StaffClaims = z.object({
  staff: z.literal(true),
  role: z.unknown(),
  decide: z.unknown(),
  tenantId: Tenant,
  firebase: z.object({ tenant: Tenant }).optional(),
});

/**
 * Who verified claims belong to. The lender is the custom claim, else Identity Platform's tenant.
 * Staff with neither get nothing, or those of all lenders would meet in the default tenant.
 */
export function staffOf(verified: unknown): Staff | undefined {
  const { data: claims } = StaffClaims.safeParse(verified);
  const tenantId = claims?.tenantId ?? claims?.firebase?.tenant;
  return tenantId === undefined
    ? undefined
    : { tenantId, isManager: claims?.role === 'manager', decides: claims?.decide === true };
}
