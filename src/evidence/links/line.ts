import { quotation } from '../../core/input/quotation.js';
import { SUBJECT_COLUMN } from '../../memory/search/text/features.js';
import type { Linked } from './linked.js';
import type { Ring } from './rings.js';

const NAME_TOKENS = 24;

/** One link in words, in full and then in short. */
export function linkLines(link: Linked, tellsAdverse: boolean): string[] {
  const { total, cases, known, adverse, lastAdverseAt, usualAmount } = link;
  const name = `- ${quotation(`${link.fact}=${link.value}`, NAME_TOKENS)}: `;
  if (total === 0) return [`${name}new, with no earlier case.\n`];
  const counts = `${total} earlier; ${cases.hour} in the last hour, ${cases.day} in a day, ${cases.week} in a week, ${cases.month} in 30 days`;
  const usual = usualAmount === undefined ? '' : `; usual amount ${Number(usualAmount.toFixed(2)) || usualAmount}`;
  const last = Number.isFinite(lastAdverseAt)
    ? `, the last on ${new Date(lastAdverseAt).toISOString().slice(0, 10)}`
    : '';
  const running = streakOf(link);
  const streak = running > 1 && running < known ? `, as were the latest ${running}` : '';
  const ended =
    known === 0
      ? 'no outcome yet'
      : tellsAdverse
        ? `${adverse} of ${known} known outcomes bad${last}${streak}`
        : `${known} known outcomes`;
  const rings = link.rings.filter(({ count, adverseElsewhere }) => count > 1 || adverseElsewhere > 0).map(ringOf);
  const among = total > link.latest.length ? `its latest ${link.latest.length} had` : 'it has had';
  return [
    `${name}${counts}${usual}; ${ended}${rings.length > 0 ? `; ${among} ${rings.join(' and ')}` : ''}.\n`,
    `${name}${total} earlier, ${cases.hour} in the last hour; ${ended}.\n`,
  ];
}

/** How many of the latest known outcomes in a row were adverse. */
export function streakOf({ latestKnown }: Linked): number {
  const good = latestKnown.findIndex(({ ending }) => ending !== 2);
  return good < 0 ? latestKnown.length : good;
}

function ringOf({ fact, count, adverseElsewhere }: Ring): string {
  const what = fact === SUBJECT_COLUMN ? 'subjects' : quotation(fact, NAME_TOKENS);
  return `${count} different ${what}${adverseElsewhere > 0 ? ` (${adverseElsewhere} with a bad outcome elsewhere)` : ''}`;
}
