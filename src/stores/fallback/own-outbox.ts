import { HindsightError } from '../../core/errors.js';
import { forwarding } from '../../core/ports/forwarding.js';
import type { Store } from '../../core/ports/store.js';
import { isSameAddress, Outbox } from './outbox.js';

/** The local store, which refuses every call while it holds writes that wait for another database. */
export function ownOutbox(local: Store, { address }: Store): Store {
  if (!address) return local;
  const outbox = new Outbox(local);
  return forwarding(local, async (send) => {
    const other = await outbox.addressee();
    if (other && !isSameAddress(other, address.names())) {
      throw new HindsightError(
        'store_misconfigured',
        `This outbox holds writes for another store (${other.filter(Boolean).join(', ')}). Give each primary store its own outbox file.`,
      );
    }
    return send(local);
  });
}
