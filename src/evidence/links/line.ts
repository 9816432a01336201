import type { Link } from '../../core/domain/assessment.js';
import { quotation } from '../../core/input/quotation.js';
import type { Linked } from './history.js';
import { SUBJECT } from './rings.js';

const NAME_TOKENS = 24;

/** One link in words, in full and then in short. */
export function linkLines(link: Linked, tellsAdverse: boolean): string[] {
  const { total, velocity: cases, known, adverse, lastAdverseAt, usualAmount } = link;
  const name = `- ${quotation(`${link.fact}=${link.value}`, NAME_TOKENS)}: `;
  if (total === 0) return [`${name}new, with no earlier case.\n`];
  const counts = `${total} earlier; ${cases.hour} in the last hour, ${cases.day} in a day, ${cases.week} in a week, ${cases.month} in 30 days`;
  const usual = usualAmount === undefined ? '' : `; usual amount ${Number(usualAmount.toFixed(2)) || usualAmount}`;
  const last = lastAdverseAt !== undefined ? `, the last on ${new Date(lastAdverseAt).toISOString().slice(0, 10)}` : '';
  const streak = link.streak > 1 && link.streak < known ? `, as were the latest ${link.streak}` : '';
  const ended =
    known === 0
      ? 'no outcome yet'
      : tellsAdverse
        ? `${adverse} of ${known} known outcomes bad${last}${streak}`
        : `${known} known outcomes`;
  const rings = link.others.filter(({ count, adverseElsewhere }) => count > 1 || adverseElsewhere > 0).map(ringOf);
  const among = total > link.latest ? `its latest ${link.latest} had` : 'it has had';
  return [
    `${name}${counts}${usual}; ${ended}${rings.length > 0 ? `; ${among} ${rings.join(' and ')}` : ''}.\n`,
    `${name}${total} earlier, ${cases.hour} in the last hour; ${ended}.\n`,
  ];
}

function ringOf({ fact, count, adverseElsewhere }: Link['others'][number]): string {
  const what = fact === SUBJECT ? 'subjects' : quotation(fact, NAME_TOKENS);
  return `${count} different ${what}${adverseElsewhere > 0 ? ` (${adverseElsewhere} with a bad outcome elsewhere)` : ''}`;
}
