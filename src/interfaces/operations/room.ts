import { getHeapStatistics } from 'node:v8';
import { sizeOfJson } from '../../core/input/json-size.js';

const BYTES_PER_VALUE = 64;
const TENANT_SHARE = 0.75;

/** About what a JSON text takes in memory once it is parsed. */
export function weightOf(json: string): number {
  return Buffer.byteLength(json) + BYTES_PER_VALUE * sizeOfJson(json).values;
}

/** A share of the process's heap, for things that callers leave in it. No one tenant may fill it all. */
export class Room {
  private readonly bytes: number;
  private readonly byTenant = new Map<string, number>();
  private taken = 0;

  constructor(shareOfHeap: number) {
    this.bytes = getHeapStatistics().heap_size_limit * shareOfHeap;
  }

  /** The limit of one tenant, for a message. */
  get limit(): string {
    return `${Math.floor((this.bytes * TENANT_SHARE) / 2 ** 20)} MiB`;
  }

  /** `take` adds to the claim if there is room, and `release` gives all of it back. */
  claim(tenantId: string): { take(bytes: number): boolean; release(): void } {
    let own = 0;
    const add = (bytes: number): void => {
      own += bytes;
      this.taken += bytes;
      this.byTenant.set(tenantId, (this.byTenant.get(tenantId) ?? 0) + bytes);
    };
    return {
      take: (bytes: number): boolean => {
        const tenants = (this.byTenant.get(tenantId) ?? 0) + bytes;
        const fits = this.taken + bytes <= this.bytes && tenants <= this.bytes * TENANT_SHARE;
        if (fits) add(bytes);
        return fits;
      },
      release: (): void => add(-own),
    };
  }
}
