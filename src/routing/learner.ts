import { group } from 'd3-array';
import { LRUCache } from 'lru-cache';
import type { Store, Write } from '../core/ports/store.js';
import { inBatches } from '../core/records/batches.js';
import { digest } from '../core/records/digest.js';
import { ERASURES } from '../core/records/markers.js';
import { listAll, strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../core/records/record.js';
import { nextRevision } from '../core/records/revision.js';
import { type Aims, type Policy, policyFrom, type RoutingExample } from './policy.js';
import { MOST_TIERS } from './settings.js';
import { fromBase64, toBase64 } from './traits.js';
import { type PackedVocabulary, Vectorizer } from './vocabulary.js';

/** The policy is learned from so many of the latest outcomes, again whenever a fifth of that has come in. */
const MOST_EXAMPLES = 20_000;
const GROWTH = 0.2;

interface RouteScope {
  tenantId: string;
  category?: string;
}

export interface TierResult extends RouteScope {
  /** A result with the same id replaces this one. */
  id: string;
  owners: string[];
  example: RoutingExample;
}

/** Small, so that every choice can read it and see at once that the policy was replaced or erased. */
interface PolicyHead {
  /** How many outcomes there were. */
  seen: number;
  aims: string;
  explores: boolean;
  /** As text, since JSON has no infinity. */
  cutOffs: (string | null)[];
}

function examplesTag({ tenantId, category }: RouteScope): string {
  return digest('routing examples', tenantId, category);
}

/** The head, the vocabulary, and then the weights of each tier. */
function policyKeys(tag: string): string[] {
  return Array.from({ length: MOST_TIERS + 1 }, (_, part) => `${tag.slice(0, -1)}${part}`);
}

/** Keeps outcomes, and the policy that is learned from them, so that a new process reads a few records and not all. */
export class Learner {
  private readonly policies = new LRUCache<string, { revision: string; policy: Policy }>({ max: 200 });
  /** How many more outcomes this process may record before it counts them in the store again. */
  private readonly slack = new LRUCache<string, number>({ max: 10_000 });
  private readonly training = new Map<string, Promise<void>>();
  private readonly signature: string;

  constructor(
    private readonly store: Store,
    private readonly aims: Aims,
  ) {
    this.signature = digest(JSON.stringify(aims));
  }

  async policyOf(scope: RouteScope): Promise<Policy | undefined> {
    const tag = examplesTag(scope);
    const [headKey = '', ...partKeys] = policyKeys(tag);
    const [record] = await this.store.get([headKey]);
    const known = this.policies.get(tag);
    if (known && known.revision === record?.revision) return known.policy;
    this.policies.delete(tag);
    const head = isLive(record) ? bodyOf<PolicyHead>(record) : undefined;
    if (!record || head?.aims !== this.signature) return undefined;
    const parts = (await this.store.get(partKeys.slice(0, head.cutOffs.length + 1))).filter(isLive);
    const [vocabulary, ...weights] = parts.filter(({ revision }) => revision === record.revision);
    if (!vocabulary || weights.length < head.cutOffs.length) return undefined;
    const policy: Policy = {
      vocabulary: new Vectorizer(bodyOf<PackedVocabulary>(vocabulary)),
      tiers: weights.map((part, i) =>
        head.cutOffs[i]
          ? { weights: new Float32Array(fromBase64(bodyOf<string>(part))), cutOff: Number(head.cutOffs[i]) }
          : undefined,
      ),
      explores: head.explores,
    };
    this.policies.set(tag, { revision: record.revision, policy });
    return policy;
  }

  async learn(results: readonly TierResult[]): Promise<void> {
    const writes = results.map(({ id, owners, example, ...scope }): Write => {
      const tag = examplesTag(scope);
      const head = { key: digest('routing example', tag, id), type: 'routing example', at: Date.now(), tags: [tag] };
      return { op: 'put', record: newRecord({ ...head, owners, feeds: policyKeys(tag) }, example) };
    });
    for (const batch of inBatches(writes, (write) => [write])) await this.store.apply(batch);
    for (const [tag, { length: count }] of group(results, examplesTag)) {
      const before = this.training.get(tag);
      const next = Promise.allSettled([before]).then(() => this.trainIfDue(tag, count));
      this.training.set(tag, next);
      await next.finally(() => this.training.get(tag) === next && this.training.delete(tag));
    }
  }

  private async trainIfDue(tag: string, added: number): Promise<void> {
    let partial = false;
    const [record] = await this.store.get(policyKeys(tag).slice(0, 1), () => {
      partial = true;
    });
    // In an outage only some outcomes can be read, and a policy from those would replace a better one.
    if (partial) return;
    const head = isLive(record) ? bodyOf<PolicyHead>(record) : undefined;
    const seen = head?.aims === this.signature ? head.seen : 0;
    const step = GROWTH * Math.min(seen, MOST_EXAMPLES);
    const slack = (this.slack.get(tag) ?? 0) - added;
    this.slack.set(tag, slack > 0 ? slack : step / 10);
    if (slack > 0 && seen > 0) return;
    const { records } = await this.store.count({ tag });
    if (records >= seen + step) await this.train(tag, records, record?.revision);
  }

  private async train(tag: string, seen: number, replaces?: string): Promise<void> {
    const store = strictReader(this.store);
    const [lastErasure] = await store.list({ tag: ERASURES, limit: 1, order: 'newest' });
    const records = await listAll(store, { tag, limit: 2000, order: 'newest', most: MOST_EXAMPLES });
    const examples = records.filter(isLive).map(bodyOf<RoutingExample>);
    const { vocabulary, tiers, explores } = await policyFrom(examples.reverse(), this.aims);
    const cutOffs = tiers.map((tier) => (tier ? String(tier.cutOff) : null));
    const head: PolicyHead = { seen, aims: this.signature, explores, cutOffs };
    const bodies = [head, vocabulary.packed, ...tiers.map((tier) => (tier ? toBase64(tier.weights) : ''))];
    const keys = policyKeys(tag);
    const stamp = { type: 'routing policy', at: Date.now(), revision: nextRevision(replaces) };
    await this.store.apply(
      bodies.map((body, i) => ({ op: 'put', record: newRecord({ ...stamp, key: keys[i]! }, body) })),
    );
    // An erasure drops the policy. One that came during the training dropped it too early.
    const [latest] = await store.list({ tag: ERASURES, limit: 1, order: 'newest' });
    if (latest?.revision === lastErasure?.revision) return;
    if ((await this.store.count({ tag, until: records[0]?.at })).records >= seen) return;
    await this.store.apply(keys.map((key): Write => ({ op: 'drop', key })));
  }
}
