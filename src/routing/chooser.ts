import { parseCall } from '../core/domain/call-options.js';
import { sameLabel } from '../core/domain/category.js';
import { HindsightError, messageOf } from '../core/errors.js';
import { pastCase } from '../core/horizon.js';
import { estimateTokens } from '../core/input/quotation.js';
import { type Parsed, parse } from '../core/input/schema.js';
import type { Runtime } from '../core/runtime.js';
import { within } from '../core/time.js';
import { unitVector } from '../memory/search/index.js';
import { type Account, accountOf, Spending } from './budget.js';
import { Health } from './health.js';
import { Learner } from './learner.js';
import { tierByPolicy } from './policy.js';
import { tokenCost } from './prices.js';
import { complexityOf, tierByRule } from './rules.js';
import { BUDGET, type RouterSettings, type Tier } from './settings.js';
import { type Traits, toBase64, traitsOf } from './traits.js';
import { ROUTE_QUERY, type Route, type RouteQuery } from './types.js';

/** Assumed for an answer whose length is not limited. */
const OUTPUT_TOKENS = 1000;
const EMBEDDED_CHARACTERS = 4000;

export interface Size {
  input: number;
  output?: number;
  /** The tiers whose models cannot take the call's media or tools. */
  unable?: readonly Tier[];
}

/** The preferred tier for a call, before context windows, outages and budgets are considered. */
export interface Preference extends Pick<Route, 'complexity' | 'reason'> {
  caller: Parsed<typeof ROUTE_QUERY>;
  tier: Tier;
  sensitive: boolean;
  traits?: Traits;
  budget?: Account;
}

/**
 * The output limit: the tier's, or else the call's. The OpenAI-compatible plugin passes one on only under that
 * protocol's names.
 */
function outputLimit({ config = {} }: Tier, { output }: Size): number | undefined {
  const limits = [config.max_completion_tokens, config.max_tokens, config.maxOutputTokens, output];
  return limits.find((limit): limit is number => typeof limit === 'number' && limit > 0);
}

export function expectedCost(tier: Tier, size: Size): number {
  const { output = 0, reasoning = output } = tier.price ?? {};
  const dearer = reasoning > output ? 'reasoning' : 'output';
  return tokenCost(tier, { input: size.input, [dearer]: outputLimit(tier, size) ?? OUTPUT_TOKENS });
}

export function overBudget({ caller, budget }: Preference): HindsightError {
  const message = `No tier fits what the tenant "${caller.tenantId}" has left of its budget of ${budget?.usd} USD for this ${budget?.period}. Raise it, or wait for the next period.`;
  return new HindsightError('budget_exceeded', message);
}

export class Chooser {
  readonly health: Health;
  readonly spending: Spending;
  readonly learner: Learner;
  readonly top: Tier;

  constructor(
    readonly settings: RouterSettings,
    readonly runtime: Pick<Runtime, 'store' | 'now' | 'emit' | 'redactor'>,
  ) {
    const { tiers, quality, exploration, embedder } = settings;
    this.top = tiers.at(-1) as Tier;
    this.health = new Health(runtime.now);
    this.spending = new Spending(runtime.store);
    const models = tiers.map(({ name, model }) => `${name} ${model}`);
    this.learner = new Learner(runtime.store, { models, quality, exploration, embedderId: embedder?.id });
  }

  isSensitive(category: string | undefined): boolean {
    const { sensitive } = this.settings;
    return category === undefined ? sensitive.length > 0 : sensitive.some((each) => sameLabel(each, category));
  }

  /** Waits for the work. If it fails or is late, emits an event and returns undefined. */
  async tolerate<T>(part: string, work: Promise<T>, runId?: string): Promise<T | undefined> {
    const { deadlineMs } = this.settings;
    try {
      return await within(deadlineMs, work, () => {
        throw new Error(`No answer came within ${deadlineMs} ms.`);
      });
    } catch (error) {
      this.runtime.emit({ type: 'degraded', runId, part, reason: messageOf(error) });
      return undefined;
    }
  }

  async meaningsOf(prompts: readonly { tenantId: string; prompt: string }[]): Promise<Traits['meaning'][]> {
    const { embedder } = this.settings;
    if (!embedder || prompts.length === 0) return [];
    const texts = prompts.map(({ tenantId, prompt }) =>
      this.runtime.redactor(tenantId)(prompt.slice(0, EMBEDDED_CHARACTERS)),
    );
    return (await embedder.embed(texts)).map(unitVector).map((vector) => {
      const scale = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / 127;
      return { by: embedder.id, scale, bytes: toBase64(Int8Array.from(vector, (value) => Math.round(value / scale))) };
    });
  }

  async wish(query: RouteQuery): Promise<Preference> {
    const caller = parseCall('router.choose', ROUTE_QUERY, query);
    const { tiers, exploration, random = Math.random, embedder } = this.settings;
    const { prompt, contextTokens, tenantId } = caller;
    const complexity = complexityOf(prompt, contextTokens);
    const common = { caller, complexity, budget: this.account(tenantId) };
    if (this.isSensitive(caller.category)) return { ...common, tier: this.top, sensitive: true, reason: 'sensitive' };
    const [policy, meanings] = await Promise.all([
      this.tolerate('routing', this.learner.policyOf(caller), caller.runId),
      embedder && this.tolerate('embedder', this.meaningsOf([caller]), caller.runId),
    ]);
    const traits = { ...traitsOf(prompt), meaning: meanings?.[0] };
    const byRule = tierByRule(complexity, tiers.length);
    const learned = policy && tierByPolicy(policy, traits, byRule);
    const tier = tiers[learned ?? byRule] as Tier;
    const others = tiers.filter((each) => each !== tier);
    const explored =
      policy?.explores && random() < exploration ? others[Math.floor(random() * others.length)] : undefined;
    const reason = explored ? 'exploration' : learned === undefined ? 'rules' : 'learned';
    return { ...common, tier: explored ?? tier, sensitive: false, reason, traits };
  }

  /**
   * The tiers to try, in order: the preferred one, those above it, and then those below. Any that are down come last.
   */
  candidates({ tier, sensitive }: Pick<Preference, 'tier' | 'sensitive'>, size: Size): Tier[] {
    const { tiers } = this.settings;
    if (sensitive) return [this.top];
    const from = tiers.indexOf(tier);
    const all = [...tiers.slice(from), ...tiers.slice(0, from).reverse()];
    const able = all.filter((each) => !size.unable?.includes(each));
    const order = able.length > 0 ? able : all;
    const fitting = order.filter((each) => this.fits(each, size));
    // Tokens are estimated, so where none seems to fit the provider with the most room decides.
    if (fitting.length === 0)
      return order.toSorted((a, b) => (b.contextWindow ?? 0) - (a.contextWindow ?? 0)).slice(0, 1);
    return fitting.toSorted((a, b) => Number(this.health.isDown(a.model)) - Number(this.health.isDown(b.model)));
  }

  /** Why a call gets this tier. */
  reasonFor(wish: Preference, tier: Tier, size: Size): Route['reason'] {
    if (tier === wish.tier) return wish.reason;
    if (size.unable?.includes(wish.tier)) return 'unsupported';
    if (!this.fits(wish.tier, size)) return 'context_window';
    return this.health.isDown(wish.tier.model) ? 'provider_down' : 'budget';
  }

  async choose(query: RouteQuery): Promise<Route> {
    const wish = await this.wish(query);
    const { budget, complexity, caller } = wish;
    const size = { input: estimateTokens(caller.prompt) + caller.contextTokens };
    const candidates = this.candidates(wish, size);
    const left =
      budget && !wish.sensitive ? await this.tolerate('budget', this.spending.left(budget), caller.runId) : undefined;
    const affordable = candidates.find((each) => left === undefined || expectedCost(each, size) <= Math.max(0, left));
    const tier = affordable ?? this.lastResort(wish, candidates);
    if (!tier) throw overBudget(wish);
    return { tier: tier.name, model: tier.model, complexity, reason: this.reasonFor(wish, tier, size) };
  }

  /** The tier that may be used past the budget. */
  lastResort({ sensitive, budget }: Preference, candidates: readonly Tier[]): Tier | undefined {
    return sensitive || budget?.whenSpent === 'cheapest'
      ? this.settings.tiers.find((tier) => candidates.includes(tier))
      : undefined;
  }

  private account(tenantId: string): Account | undefined {
    // A comparison has a limit of its own, and must not use up what live calls need.
    const budget = pastCase() ? undefined : this.settings.budget;
    const given = typeof budget === 'function' ? budget(tenantId) : budget;
    if (given === undefined) return undefined;
    return accountOf(tenantId, parse('What budget() returns', BUDGET, given), this.runtime.now());
  }

  private fits(tier: Tier, size: Size): boolean {
    const { contextWindow = Number.POSITIVE_INFINITY } = tier;
    return size.input + (outputLimit(tier, size) ?? Math.min(OUTPUT_TOKENS, contextWindow / 4)) <= contextWindow;
  }
}
