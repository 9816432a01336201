import type { Link } from '../../core/domain/assessment.js';
import type { CategoryOptions } from '../../core/domain/category.js';
import { vocabulary } from '../../core/domain/vocabulary.js';
import { messageOf } from '../../core/errors.js';
import { tokensOf } from '../../core/input/quotation.js';
import { digest } from '../../core/records/digest.js';
import { firstThatFits, type Segment } from '../briefing.js';
import type { Evidence, Inquiry, Source } from '../source.js';
import { type Linked, LinkHistory } from './history.js';
import { linkLines } from './line.js';
import { linkValues } from './values.js';

const UNKNOWN =
  'Linked history: unknown, since the store cannot be read in full now. Do not take that for no history.\n';

export interface GivenLinks {
  /** Absent where the category has no links, or where their history cannot be read. */
  links?: Link[];
}

export function linkSettings(category: CategoryOptions): string {
  const { links, amountFact, matures, expireAfterDays } = category;
  return digest(JSON.stringify([links, amountFact, matures, expireAfterDays, vocabulary(category)])).slice(0, 12);
}

type History = Promise<{ linked: Linked[]; now: number }>;

const histories = new WeakMap<Inquiry, History>();

/** Read once for an inquiry, since the risk estimate needs it too. */
export function readLinks(inquiry: Inquiry): History {
  let reading = histories.get(inquiry);
  if (!reading) {
    const history = new LinkHistory(inquiry);
    const each = linkValues(inquiry.category, inquiry.query.facts).map((link) => history.of(link));
    reading = Promise.all(each).then((linked) => ({ linked, now: history.now }));
    histories.set(inquiry, reading);
  }
  return reading;
}

/** The earlier cases of each thing that a case names, and how they ended. */
export const links: Source<GivenLinks> = {
  name: 'links',

  async gather(inquiry: Inquiry): Promise<Evidence<GivenLinks>> {
    const { query, category, report } = inquiry;
    if (!category.links?.length) return {};
    const [read] = await Promise.allSettled([readLinks(inquiry)]);
    if (read.status === 'rejected') {
      report({ part: 'links', reason: `The history of links is unknown. ${messageOf(read.reason)}` });
      return { section: { share: 1, lines: (tokens: number): Segment[] => firstThatFits(tokens, UNKNOWN) } };
    }
    const { linked } = read.value;
    // A run that is dated back knows outcomes that came after its case, which training must not.
    const isPresent = query.at === undefined && query.until === undefined;
    const figures = linked.map(({ value: _, ...rest }) => rest);
    const linkFigures = isPresent ? { settings: linkSettings(category), links: figures } : undefined;
    if (linked.length === 0) return { given: { links: [] }, linkFigures };
    // Where room is short, the last are left out.
    const wordings = linked
      .toSorted((a, b) => b.adverse - a.adverse || b.velocity.hour - a.velocity.hour)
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
      given: { links: linked.map(publicLink) },
      learned: { links: linked.map(publicLink) },
      linkFigures,
    };
  },

  restore: ({ links }: GivenLinks): GivenLinks => (links ? { links } : {}),
};

function publicLink({
  fact,
  value,
  velocity,
  total,
  usualAmount,
  known,
  adverse,
  lastAdverseAt,
  others,
}: Linked): Link {
  return {
    fact,
    value,
    cases: { ...velocity },
    total,
    ...(usualAmount !== undefined && { usualAmount }),
    known,
    adverse,
    ...(lastAdverseAt !== undefined && { lastAdverseAt: new Date(lastAdverseAt).toISOString() }),
    others: others.map((ring) => ({ ...ring })),
  };
}
