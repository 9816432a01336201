import { createHmac } from 'node:crypto';
import type { Store } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import { bodyOf, isLive, newRecord, type StoredRecord } from '../../core/records/record.js';

const PAGE = 10_000;

/** The tokens and the seals that a store held from before its present keys. Each list is stored as pages of HMACs. */
export interface Inventory {
  key: string;
  at: number;
  /** The length of each list. */
  tokens: number;
  seals: number;
}

export type List = 'tokens' | 'seals';
export type Contents = Record<List, string[]>;
export type Includes = (item: string) => boolean;

function fingerprint(key: string, item: string): string {
  return createHmac('sha256', key).update(item).digest('base64url').slice(0, 16);
}

function pageKeys(inventory: Inventory, list: List): string[] {
  return Array.from({ length: Math.ceil(inventory[list] / PAGE) }, (_, i) =>
    digest('inventory', inventory.key, list, i),
  );
}

/** The same contents give the same inventory, so processes that race, and a second import, store it once. */
export function inventoryOf(contents: Contents, secret: string, at: number): Inventory {
  const key = createHmac('sha256', secret).update('inventory');
  for (const item of [...contents.tokens.sort(), ...contents.seals.sort()]) key.update(item);
  return { key: key.digest('hex'), at, tokens: contents.tokens.length, seals: contents.seals.length };
}

export async function saveInventory(store: Store, inventory: Inventory, contents: Contents): Promise<void> {
  for (const list of ['tokens', 'seals'] as const) {
    for (const [i, key] of pageKeys(inventory, list).entries()) {
      const page = contents[list].slice(i * PAGE, (i + 1) * PAGE).map((item) => fingerprint(inventory.key, item));
      await store.apply([{ op: 'put', record: newRecord({ key, type: 'inventory', at: 0 }, page) }]);
    }
  }
}

export async function readList(
  store: Pick<Store, 'get'>,
  inventories: readonly Inventory[],
  list: List,
): Promise<Includes> {
  const held = inventories.filter((inventory) => inventory[list] > 0);
  const pages: (StoredRecord | undefined)[] = await store.get(held.flatMap((each) => pageKeys(each, list)));
  const known = new Set(pages.filter(isLive).flatMap((page) => bodyOf<string[]>(page)));
  return (item: string): boolean => held.some(({ key }) => known.has(fingerprint(key, item)));
}
