/** The share of cases that a team is taken to review. */
const REVIEWED = 0.01;

/** How well a risk puts rare bad cases first. Each is absent where no case is bad. */
export interface Ranked {
  averagePrecision?: number;
  /** The share of the bad cases that are among the riskiest 1% of all. */
  caughtInTopPercent?: number;
}

/** Cases of equal risk count as one group, so that their order makes no difference. */
export function rankingOf(cases: readonly { risk: number; bad: boolean }[]): Ranked {
  const groups = new Map<number, { all: number; bad: number }>();
  for (const { risk, bad } of cases) {
    const group = groups.get(risk) ?? { all: 0, bad: 0 };
    groups.set(risk, { all: group.all + 1, bad: group.bad + Number(bad) });
  }
  let [seen, found, precision, caught] = [0, 0, 0, 0];
  for (const [, { all, bad }] of [...groups].sort(([a], [b]) => b - a)) {
    caught += (bad * Math.max(0, Math.min(all, Math.ceil(cases.length * REVIEWED) - seen))) / all;
    [seen, found] = [seen + all, found + bad];
    precision += (bad * found) / seen;
  }
  return found === 0 ? {} : { averagePrecision: precision / found, caughtInTopPercent: caught / found };
}
