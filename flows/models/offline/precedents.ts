import type { FactText, Precedent, Reading } from './read-prompt.js';
import type { Finding } from './rules.js';

const ALIKE = 0.7;
const BURST = 4;
const RING = 2;
const ADVERSE = /^(default|fraud|charge|written off|late|bad|loss|launder|fell)/i;
const FAVOURABLE = /^(repaid|paid|legit|genuine|good|rose)/i;

/** Known outcomes weigh as much as a rule. Past decisions only tip a close call, or one mistake would spread. */
export function weighPrecedents({ facts, precedents, baseRate }: Reading, decisions: readonly string[]): Finding[] {
  const alike = precedents.filter((precedent) => likeness(facts, precedent) >= ALIKE);
  const vote = ({ decision }: Precedent): number =>
    Number(decision === decisions[0]) - Number(decision === decisions.at(-1));
  // A decision that proved wrong speaks for its opposite, even where the outcome has no label that is known here.
  const outcomes = alike.map((past) => leaning(past.outcome) || (past.provedWrong ? -vote(past) : 0)).filter(Boolean);
  const votes = alike
    .filter(({ outcome, provedWrong, decision }) => !outcome && !provedWrong && decisions.includes(decision ?? ''))
    .map(vote);

  const findings = [
    lean(12 * mean(outcomes), 'like cases ended well', 'like cases ended badly'),
    lean(3 * mean(votes), 'like cases were accepted', 'like cases were refused'),
  ];
  const adverseShare = baseRate && adverseShareOf(baseRate);
  if (adverseShare !== undefined) {
    findings.push(lean(50 * (0.25 - adverseShare), 'few close cases ended badly', 'many close cases ended badly'));
  }
  return findings.filter(({ points }) => points !== 0);
}

function adverseShareOf({ total, endings }: NonNullable<Reading['baseRate']>): number | undefined {
  const counted = (sign: number): number =>
    endings.reduce((sum, { count, labels }) => sum + (labels.some((label) => leaning(label) === sign) ? count : 0), 0);
  const [first, second] = endings;
  // A line that names only some of its cases names those that the category calls adverse, whatever the word.
  if (first && !second && first.count < total && !counted(1)) return first.count / total;
  if (counted(-1)) return counted(-1) / total;
  return counted(1) ? 1 - counted(1) / total : undefined;
}

/** The decision already made on the very same facts, unless an outcome has since spoken. */
export function standingDecision({ facts, precedents }: Reading): string | undefined {
  const isSame = (past: Precedent): boolean =>
    past.facts.size === facts.size && [...facts].every(([name, value]) => past.facts.get(name) === value);
  const same = facts.size ? precedents.filter(isSame) : [];
  return same.some(({ outcome, provedWrong }) => outcome || provedWrong) ? undefined : same[0]?.decision;
}

/** Judged on the precedent's facts, because a context may show only some of them. */
function likeness(facts: FactText, { facts: past, unnamed }: Precedent): number {
  const named = mean(
    [...past].map(([name, value]): number => {
      const ratio = Number(value) / Number(facts.get(name));
      return Number(value === facts.get(name) || (ratio >= 0.8 && ratio <= 1.25));
    }),
  );
  // A difference that is only counted may be slight or large.
  return named - unnamed / 2 / (past.size || 1);
}

function leaning(outcome = ''): number {
  return Number(FAVOURABLE.test(outcome)) - Number(ADVERSE.test(outcome));
}

function lean(points: number, good: string, bad: string): Finding {
  return { points, reason: points > 0 ? good : bad };
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
}

/** A burst, a thing whose cases have mostly ended badly, and one that is shared with others whose cases have. */
export function weighLinks({ links }: Reading): Finding[] {
  return links.flatMap(({ name, lastHour, bad, known, badElsewhere }): Finding[] => [
    ...(lastHour >= BURST
      ? [{ points: -45, reason: `this ${name} had ${lastHour} other cases in the last hour` }]
      : []),
    ...(bad * 2 > known ? [{ points: -45, reason: `the ${name} has a record of bad outcomes` }] : []),
    ...(badElsewhere >= RING && known < RING
      ? [{ points: -45, reason: `the ${name} is shared by a ring with bad outcomes` }]
      : []),
  ]);
}
