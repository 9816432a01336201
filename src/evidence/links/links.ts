import type { Link } from '../../core/domain/assessment.js';
import { messageOf } from '../../core/errors.js';
import { tokensOf } from '../../core/input/quotation.js';
import type { Reading } from '../../core/ports/search.js';
import type { UnderWay } from '../../core/runtime.js';
import type { Counted } from '../../memory/search/census.js';
import type { PartitionIndex } from '../../memory/search/index/partition-index.js';
import type { Ranking, Reader } from '../../memory/search/rank.js';
import { featureOf, outcomeLabel, SUBJECT_COLUMN } from '../../memory/search/text/features.js';
import { firstThatFits, type Segment } from '../briefing.js';
import type { Evidence, Inquiry, Retrieval, Source } from '../source.js';
import { LinkHistory, type Rules } from './history.js';
import { linkLines } from './line.js';
import { type Linked, linkedOf, valuesOf } from './linked.js';
import { pagesIn } from './pages.js';
import { Rings } from './rings.js';

const UNKNOWN =
  'Linked history: unknown, since the store cannot be read in full now. Do not take that for no history.\n';

const prepared = new WeakMap<PartitionIndex, Promise<void>>();

export interface GivenLinks {
  /** Absent where the category has no links, or where their history cannot be read. */
  links?: Link[];
}

export interface LinksRead extends Reading {
  linked: Linked[];
  now: number;
}

export function linkRulesOf(
  { links = [], amountFact, adverseOutcomes = [] }: Inquiry['category'],
  since?: number,
): Rules {
  return { links, amountFact, bad: adverseOutcomes.map(outcomeLabel), since };
}

/** The earlier cases of each thing that a case names, and how they ended. */
export const links: Source<GivenLinks, LinksRead> = {
  name: 'links',

  reader(inquiry: Inquiry): Reader<LinksRead> | undefined {
    return inquiry.category.links?.length
      ? { prepare: prepare.bind(null, inquiry), read: read.bind(null, inquiry) }
      : undefined;
  },

  async gather({ query, category, report }: Inquiry, retrieval: Retrieval<LinksRead>): Promise<Evidence<GivenLinks>> {
    if (!category.links?.length) return {};
    if (category.links.every((link) => valuesOf(query.facts, link).length === 0)) return { given: { links: [] } };
    const [found] = await Promise.allSettled([retrieval]);
    const linked = found.status === 'fulfilled' ? found.value.reading?.linked : undefined;
    if (!linked) {
      const why = found.status === 'rejected' ? messageOf(found.reason) : 'The store is down, or writes wait for it.';
      report({ part: 'links', reason: `The history of links is unknown. ${why}` });
      return { section: { share: 1, lines: (tokens: number): Segment[] => firstThatFits(tokens, UNKNOWN) } };
    }
    // Where room is short, the last are left out.
    const wordings = linked
      .toSorted((a, b) => b.adverse - a.adverse || b.cases.hour - a.cases.hour)
      .map((link) => linkLines(link, Boolean(category.adverseOutcomes)));
    const lines = (tokens: number): Segment[] => {
      const isRoomy = tokensOf(wordings.map(([full]) => full).join('')) <= tokens;
      let room = tokens;
      return wordings.flatMap((each) => {
        const line = firstThatFits(room, ...(isRoomy ? each : each.slice(-1)));
        room -= tokensOf(line[0]?.text ?? '');
        return line;
      });
    };
    return {
      section: { heading: 'Linked history:\n', share: 0.4, lines },
      given: { links: linked.map(linkOf) },
      learned: { links: linked.map(linkOf) },
    };
  },

  restore: ({ links }: GivenLinks): GivenLinks => (links ? { links } : {}),
};

/** Sorts the adverse cases of an index that is new to this process, once for all the searches that wait. */
function prepare(
  { category }: Inquiry,
  indexes: readonly PartitionIndex[],
  censusIn: (index: PartitionIndex) => Counted[],
): Promise<void> {
  const sort = async (): Promise<void> => {
    const history = new LinkHistory(pagesIn(indexes, indexes.map(censusIn)), linkRulesOf(category));
    for (const _ of new Rings(history).prepare()) await new Promise(setImmediate);
  };
  const shared = indexes.at(-1)!;
  if (!prepared.has(shared)) prepared.set(shared, sort());
  return prepared.get(shared)!;
}

function read(
  { query, category, ahead = [] }: Inquiry,
  { indexes, census, corpus, query: search }: Ranking,
): LinksRead {
  // A retry's earlier attempt is no earlier case.
  const stale = indexes.map((index) => (query.except === undefined ? -1 : index.positionOf(query.except)));
  const pages = pagesIn(indexes, census, stale);
  const history = new LinkHistory(pages, linkRulesOf(category, search.since));
  const caseId = query.caseId === undefined ? 0 : featureOf('case', query.caseId);
  const now = query.at ?? search.now;
  const moment = { now, caseAt: query.at, until: corpus.until, tick: Number.POSITIVE_INFINITY, caseId };
  const isUnstored = ({ tenantId, category, userId, key, caseId, at }: UnderWay): boolean =>
    tenantId === query.tenantId &&
    category === query.category &&
    (userId === undefined || userId === query.userId) &&
    at <= Math.min(corpus.until, query.at ?? at) &&
    key !== query.except &&
    (caseId === undefined || caseId !== query.caseId) &&
    indexes.every((index) => index.positionOf(key) < 0);
  const unstored = new Map(ahead.filter(isUnstored).map((run) => [run.caseId ?? run.key, run]));
  const linked = linkedOf(history, new Rings(history), query.facts, moment, [...unstored.values()]);
  return { keys: [], overAll: true, exact: true, linked, now };
}

function linkOf({ fact, value, cases, total, usualAmount, known, adverse, lastAdverseAt, rings }: Linked): Link {
  return {
    fact,
    value,
    cases: { ...cases },
    total,
    ...(usualAmount !== undefined && { usualAmount }),
    known,
    adverse,
    ...(Number.isFinite(lastAdverseAt) && { lastAdverseAt: new Date(lastAdverseAt).toISOString() }),
    others: rings.map((ring) => ({ ...ring, fact: ring.fact === SUBJECT_COLUMN ? 'subjectId' : ring.fact })),
  };
}
