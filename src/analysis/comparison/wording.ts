import type { Costs } from '../../core/domain/decision.js';
import type { SideTotals } from './types.js';

type Counts = Record<string, number>;
type SideDecisions = Pick<SideTotals, 'decisions' | 'accepted' | 'decidedBy'>;

export function figure(value: number | undefined): string {
  return value?.toFixed(3) ?? 'n/a';
}

/** A line of the table in which a backtest and a comparison set two sides against each other. */
export function row(label: string, before: string, after: string, change = ''): string {
  return `  ${label.padEnd(20)}${before.padStart(8)} ${after.padStart(7)}   ${change}`.trimEnd();
}

/** A row for each thing that either side counted. */
export function countRows(before: Counts, after: Counts): string[] {
  const [first, second] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return Object.keys({ ...before, ...after })
    .filter((label) => first.get(label) || second.get(label))
    .map((label) => row(label, String(first.get(label) ?? 0), String(second.get(label) ?? 0)));
}

/** What each side decided, and who did. */
export function decisionRows(before: SideDecisions, after: SideDecisions): string[] {
  const deciders = ({ decidedBy: { rule, estimate, model, person } }: SideDecisions): Counts => ({
    'by a rule': rule,
    'by the estimate': estimate,
    'by the model': model,
    'by a person': person,
  });
  return [
    ...countRows(before.decisions, after.decisions).sort(),
    row('share accepted', figure(before.accepted), figure(after.accepted)),
    ...countRows(deciders(before), deciders(after)),
  ];
}

/** A difference with its interval and its verdict. `direction` is 1 where more is better, and -1 where less is. */
export function describeChange(
  change: { by: number; interval?: [number, number] } | undefined,
  direction: number,
): string {
  if (!change) return '';
  const by = `${change.by < 0 ? '' : '+'}${figure(change.by)}`;
  if (!change.interval?.every(Number.isFinite)) return `${by}, too few cases to tell`;
  const [low, high] = change.interval;
  const verdict = low <= 0 && high >= 0 ? 'within noise' : low * direction > 0 ? 'better' : 'worse';
  return `${by} (${figure(low)} to ${figure(high)}), ${verdict}`;
}

export function costsLine(costs: Costs | undefined): string {
  return costs
    ? `Accepting a bad case costs ${costs.acceptedBad}, and declining a good one ${costs.declinedGood}.`
    : 'What an error costs follows from the facts of each case.';
}
