import type { IncomingMessage } from 'node:http';
import type { Degradation } from '../core/events.js';
import type { OnDegraded } from '../core/ports/store.js';
import type { Runtime } from '../core/runtime.js';
import type { Hindsight } from '../instance/instance.js';
import type { Place } from '../reports/directory.js';
import { readOnly } from '../reports/read-only.js';

/** A value, or a function that reads it from the request that your sign-in has passed. */
export type PerRequest<Req> = string | ((request: Req) => string | undefined | Promise<string | undefined>);

export interface Site {
  hindsight: Hindsight;
  runtime: Runtime;
  basePath?: string;
  tenantId?: PerRequest<IncomingMessage>;
  reviewer?: PerRequest<IncomingMessage>;
}

const MOST_CATEGORIES = 12;

export type Params = Record<string, string | undefined>;

/** One request: who may see what, what was asked for, and what could not be read. */
export class Visit {
  /** It cannot write. */
  readonly runtime: Runtime;
  /** Suggested names. With a fixed tenant, only that tenant's. */
  places: Place[] = [];
  /** Without the empty ones, which a form sends for fields that were left alone. */
  readonly params: Params;
  readonly degraded = new Map<string, Degradation>();
  readonly report: OnDegraded = (degradation) => this.degraded.set(degradation.part, degradation);

  constructor(
    readonly site: Site,
    readonly base: string,
    readonly path: string,
    params: Params,
    readonly fixed: { tenantId?: string; reviewer?: string },
  ) {
    this.runtime = readOnly(site.runtime, this.report);
    this.params = Object.fromEntries(Object.entries(params).filter(([, value]) => value?.trim()));
  }

  get tenantId(): string {
    return this.fixed.tenantId ?? this.params.tenant ?? 'default';
  }

  get category(): string | undefined {
    return this.params.category;
  }

  get knownCategories(): string[] {
    return [
      ...new Set(this.places.filter(({ tenantId }) => tenantId === this.tenantId).map(({ category }) => category)),
    ];
  }

  /** For the views that must read each category by itself. */
  get categories(): string[] {
    return this.category === undefined ? this.knownCategories.slice(0, MOST_CATEGORIES).sort() : [this.category];
  }

  /** The address of a view, in this visit's tenant and category. */
  link(path: string, params: Params = {}): string {
    const tenant = this.fixed.tenantId === undefined ? this.params.tenant : undefined;
    const all = Object.entries({ tenant, category: this.category, ...params });
    const query = String(new URLSearchParams(all.filter((pair): pair is [string, string] => pair[1] !== undefined)));
    return `${this.base}${path}${query && `?${query}`}`;
  }
}
