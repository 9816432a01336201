import type { Link } from '../../core/domain/assessment.js';
import type { CategoryOptions } from '../../core/domain/category.js';
import { vocabulary } from '../../core/domain/vocabulary.js';
import { messageOf } from '../../core/errors.js';
import { estimateTokens, quotation } from '../../core/input/quotation.js';
import { definedOnly } from '../../core/input/schema.js';
import { digest } from '../../core/records/digest.js';
import { firstThatFits, type Segment } from '../briefing.js';
import type { Evidence, Inquiry, Source } from '../source.js';
import { SUBJECT } from './figures.js';
import { type Linked, readLinks } from './history.js';

const NAME_TOKENS = 24;
const UNKNOWN =
  'Linked history: unknown, since the store cannot be read in full now. Do not take that for no history.\n';

/** A digest of the settings that give a link's figures their meaning. */
export function linkSettings(category: CategoryOptions): string {
  const { links, amountFact, matures, expireAfterDays } = category;
  return digest(JSON.stringify([links, amountFact, matures, expireAfterDays, vocabulary(category)])).slice(0, 12);
}

/** The earlier cases of each thing that a case names, and how they ended. */
export const links: Source = {
  async gather(inquiry: Inquiry): Promise<Evidence> {
    const { query, category, report } = inquiry;
    if (!category.links?.length) return {};
    const linked = await readLinks(inquiry).catch((error: unknown) => {
      report({ part: 'links', reason: `The history of links is unknown. ${messageOf(error)}` });
    });
    if (!linked) return { section: { share: 1, lines: firstThatFits([UNKNOWN]) } };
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
      const isRoomy = estimateTokens(wordings.map(([full]) => full).join('')) <= tokens;
      let room = tokens;
      return wordings.flatMap((each) => {
        const line = firstThatFits(isRoomy ? each : each.slice(-1))(room);
        room -= estimateTokens(line[0]?.text ?? '');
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
};

function publicLink(link: Linked): Link {
  const { fact, value, total, usualAmount, known, adverse } = link;
  const lastAdverseAt = link.lastAdverseAt === undefined ? undefined : new Date(link.lastAdverseAt).toISOString();
  const [cases, others] = [{ ...link.velocity }, link.others.map((ring) => ({ ...ring }))];
  return definedOnly({ fact, value, cases, total, usualAmount, known, adverse, lastAdverseAt, others });
}

/** One link in words, in full and then in short. */
function linkLines(link: Linked, tellsAdverse: boolean): string[] {
  const { total, velocity: cases, known, adverse, lastAdverseAt, usualAmount } = link;
  const name = `- ${quotation(`${link.fact}=${link.value}`, NAME_TOKENS)}: `;
  if (total === 0) return [`${name}new, with no earlier case.\n`];
  const counts = `${total} earlier; ${cases.hour} in the last hour, ${cases.day} in a day, ${cases.week} in a week, ${cases.month} in 30 days`;
  const usual = usualAmount === undefined ? '' : `; usual amount ${Number(usualAmount.toFixed(2)) || usualAmount}`;
  const last = lastAdverseAt !== undefined ? `, the last on ${new Date(lastAdverseAt).toISOString().slice(0, 10)}` : '';
  const streak = link.streak > 1 && link.streak < known ? `, as were the latest ${link.streak}` : '';
  const outcomes = tellsAdverse
    ? `${adverse} of ${known} known outcomes bad${last}${streak}`
    : `${known} known outcomes`;
  const ended = known === 0 ? 'no outcome yet' : outcomes;
  const rings = link.others.filter(({ count, adverseElsewhere }) => count > 1 || adverseElsewhere > 0).map(ringWords);
  const among = total > link.latest ? `its latest ${link.latest} had` : 'it has had';
  return [
    `${name}${counts}${usual}; ${ended}${rings.length > 0 ? `; ${among} ${rings.join(' and ')}` : ''}.\n`,
    `${name}${total} earlier, ${cases.hour} in the last hour; ${ended}.\n`,
  ];
}

function ringWords({ fact, count, adverseElsewhere }: Link['others'][number]): string {
  const what = fact === SUBJECT ? 'subjects' : quotation(fact, NAME_TOKENS);
  return `${count} different ${what}${adverseElsewhere > 0 ? ` (${adverseElsewhere} with a bad outcome elsewhere)` : ''}`;
}
