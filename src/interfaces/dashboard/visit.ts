import type { IncomingMessage } from 'node:http';
import { listCategories, listTenants } from '../../analysis/reports/directory.js';
import { readOnly } from '../../analysis/reports/read-only.js';
import type { Watch } from '../../analysis/reports/watch.js';
import { sweepingAsItReads } from '../../audit/sweep.js';
import { sameLabel } from '../../core/domain/category.js';
import type { Memory } from '../../core/domain/memory.js';
import type { Degradation } from '../../core/events.js';
import { checkId, optional } from '../../core/input/arguments.js';
import type { OnDegraded } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';
import type { Hindsight } from '../../instance/instance.js';

/** A value, or a function that reads it from the request that your sign-in has passed. */
export type PerRequest<Req> = string | ((request: Req) => string | undefined | Promise<string | undefined>);

export interface Site {
  hindsight: Hindsight;
  runtime: Runtime;
  basePath?: string;
  tenantId?: PerRequest<IncomingMessage>;
  reviewer?: PerRequest<IncomingMessage>;
  manage?: boolean | ((request: IncomingMessage) => boolean | Promise<boolean>);
  decide?: Site['manage'];
  /** Stands at the top of every page. */
  notice?: string;
  watch: Watch;
}

/** What the host has settled about a visitor, and the name that they last typed. */
export interface Visitor {
  tenantId?: string;
  reviewer?: string;
  manages: boolean;
  decides: boolean;
  name?: string;
}

export type Params = Record<string, string | undefined>;

/** One request: who may see what, what was asked for, and what could not be read. */
export class Visit {
  /** It cannot write. */
  readonly runtime: Runtime;
  /** Empty where the tenant is fixed. */
  tenants: string[] = [];
  /** This tenant's. */
  knownCategories: string[] = [];
  /** Without the empty ones, which a form sends for fields that were left alone. */
  readonly params: Params;
  readonly degraded = new Map<string, Degradation>();
  readonly report: OnDegraded = (degradation) => this.degraded.set(degradation.part, degradation);

  constructor(
    readonly site: Site,
    readonly base: string,
    readonly path: string,
    params: Params,
    readonly fixed: Visitor,
  ) {
    this.runtime = sweepingAsItReads(readOnly(site.runtime, this.report), this);
    this.params = Object.fromEntries(Object.entries(params).filter(([, value]) => value?.trim()));
  }

  get tenantId(): string {
    return this.fixed.tenantId ?? spelledAs(this.tenants, this.params.tenant) ?? 'default';
  }

  /** The one that the person chose. On a case's page, `category` in the address is otherwise only that case's. */
  get category(): string | undefined {
    const isChosen = this.path !== '/decision' || this.params.chosen !== undefined;
    return isChosen ? spelledAs(this.knownCategories, this.params.category) : undefined;
  }

  /** For the views that must read each category by itself. */
  get categories(): string[] {
    return this.category === undefined ? this.knownCategories : [this.category];
  }

  async readNames(): Promise<void> {
    const { store } = this.runtime;
    optional('The category', this.params.category, checkId);
    if (this.fixed.tenantId === undefined) this.tenants = await listTenants(store);
    this.knownCategories = await listCategories(store, checkId('The tenant', this.tenantId));
  }

  /** The address of a view, in this visit's tenant and category. */
  link(path: string, params: Params = {}): string {
    const tenant = this.fixed.tenantId === undefined && this.params.tenant !== undefined ? this.tenantId : undefined;
    const all = Object.entries({ tenant, category: this.category, ...params });
    const query = String(new URLSearchParams(all.filter((pair): pair is [string, string] => pair[1] !== undefined)));
    return `${this.base}${path}${query && `?${query}`}`;
  }

  caseLink({ category, userId, id }: Pick<Memory, 'id' | 'category' | 'userId'>, more: Params = {}): string {
    return this.link('/decision', { category, user: userId, id, chosen: this.category && '1', ...more });
  }
}

/** "Credit " means "credit", where that is the only name like it. */
function spelledAs(names: readonly string[], typed?: string): string | undefined {
  if (typed === undefined || names.includes(typed)) return typed;
  const alike = names.filter((name) => sameLabel(name, typed));
  return alike.length === 1 ? alike[0] : typed;
}
