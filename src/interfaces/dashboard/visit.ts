import type { IncomingMessage } from 'node:http';
import { listCategories, listTenants } from '../../analysis/reports/directory.js';
import { readOnly } from '../../analysis/reports/read-only.js';
import type { Watch } from '../../analysis/reports/watch.js';
import { sweepingAsItReads } from '../../audit/sweep.js';
import { sameLabel } from '../../core/domain/category.js';
import type { Memory } from '../../core/domain/memory.js';
import { messageOf } from '../../core/errors.js';
import type { Degradation } from '../../core/events.js';
import { ID, parse, type Schema } from '../../core/input/schema.js';
import type { OnDegraded } from '../../core/ports/store.js';
import type { Runtime } from '../../core/runtime.js';
import type { Hindsight } from '../../instance/instance.js';

type Awaitable<T> = T | Promise<T>;

export interface DashboardOptions<Req extends IncomingMessage = IncomingMessage> {
  hindsight: Hindsight;
  /** Asked on every request. Only `true` lets the visitor in. */
  authorize: (request: Req) => Awaitable<boolean>;
  /** Where it is mounted, such as "/hindsight". Express says so itself. */
  basePath?: string;
  /** The names under which it is reached, such as "admin.example.com". Loopback is always allowed. */
  hosts?: string[];
  /** The only tenant that can be seen. */
  tenantId?: string | ((request: Req) => Awaitable<string | undefined>);
  /** In place of `tenantId`: a visitor can see every tenant. */
  allTenants?: boolean;
  /** Who is recorded as giving a verdict. When absent, the form asks. */
  reviewer?: string | ((request: Req) => Awaitable<string | undefined>);
  /** Lets a visitor change lessons, close incidents and pin an estimate. */
  manage?: boolean | ((request: Req) => Awaitable<boolean>);
  /** Lets a visitor take cases, and approve or decline them. */
  decide?: boolean | ((request: Req) => Awaitable<boolean>);
}

export interface Site extends DashboardOptions {
  runtime: Runtime;
  /** Shown at the top of every page. */
  notice?: string;
  watch: Watch;
}

/** The permissions and identity that the host gives a visitor, and the name that they last typed. */
interface Visitor {
  tenantId?: string;
  reviewer?: string;
  manages: boolean;
  decides: boolean;
  name?: string;
}

export type Params = Record<string, string | undefined>;

export const FIRST_PAGE: Params = { after: undefined, before: undefined, page: undefined };

/** One request: who may see what, what was asked for, and what could not be read. */
export class Visit {
  /** A read-only runtime. */
  readonly runtime: Runtime;
  /** Empty where the tenant is fixed. */
  tenants: string[] = [];
  /** This tenant's categories. */
  knownCategories: string[] = [];
  /** The query parameters, without the empty ones that a form sends for untouched fields. */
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

  /** The category filter. On a case's page, `category` in the URL is only that case's, unless `chosen` is set. */
  get category(): string | undefined {
    const isChosen = this.path !== '/decision' || this.params.chosen !== undefined;
    return isChosen ? spelledAs(this.knownCategories, this.params.category) : undefined;
  }

  /** For the views that must read each category by itself. */
  get categories(): string[] {
    return this.category === undefined ? this.knownCategories : [this.category];
  }

  /** The category that a write or a page is about, whatever the filter. */
  get scope(): { tenantId: string; category: string } {
    return { tenantId: this.tenantId, category: this.required('of', 'The category') };
  }

  /** An error calls the parameter by its `label`. */
  required(name: string, label: string): string {
    return parse(label, ID, this.params[name]);
  }

  optional<Given, Checked>(name: string, label: string, schema: Schema<Given, Checked>): Checked | undefined {
    return this.params[name] === undefined ? undefined : parse(label, schema, this.params[name]);
  }

  /** Reports a failed read instead of throwing, for a page that must be shown because it holds what was typed. */
  tolerate<T>(reading: Promise<T>): Promise<T | undefined> {
    return reading.catch((error: unknown): undefined => {
      this.report({ part: 'store', reason: messageOf(error) });
    });
  }

  async readNames(): Promise<void> {
    const { store } = this.runtime;
    this.optional('category', 'The category', ID);
    if (this.fixed.tenantId === undefined) this.tenants = await listTenants(store);
    this.knownCategories = await listCategories(store, parse('The tenant', ID, this.tenantId));
  }

  /** The URL of a view, in this visit's tenant and category. */
  link(path: string, params: Params = {}): string {
    const tenant = this.fixed.tenantId === undefined && this.params.tenant !== undefined ? this.tenantId : undefined;
    const all = Object.entries({ tenant, category: this.category, ...params });
    const query = String(new URLSearchParams(all.filter((pair): pair is [string, string] => pair[1] !== undefined)));
    return `${this.base}${path}${query && `?${query}`}`;
  }

  /** The same filters, on the first page of this view or of another. */
  again(changed: Params = {}, path = this.path): string {
    const { tenant: _tenant, category: _category, saved: _saved, done: _done, ...kept } = this.params;
    return this.link(path, { ...kept, ...FIRST_PAGE, ...changed });
  }

  /** Keeps the period that was chosen. */
  datedLink(path: string, params: Params): string {
    return this.link(path, { from: this.params.from, to: this.params.to, ...params });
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
