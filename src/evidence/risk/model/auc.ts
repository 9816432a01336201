/**
 * The chance that an adverse case scores higher than a good one, where a tie counts as half. `sorted` has the lowest
 * score first. NaN without a case of each kind.
 */
export function aucOf<T>(
  sorted: Iterable<T>,
  read: (each: T) => { score: number; adverse: boolean; weight?: number },
): number {
  const tied = { score: Number.NaN, good: 0, bad: 0 };
  let [good, bad, ordered] = [0, 0, 0];
  for (const each of sorted) {
    const { score, adverse, weight = 1 } = read(each);
    if (score !== tied.score) [tied.score, tied.good, tied.bad] = [score, 0, 0];
    ordered += weight * (adverse ? good - tied.good / 2 : tied.bad / 2);
    if (adverse) [tied.bad, bad] = [tied.bad + weight, bad + weight];
    else [tied.good, good] = [tied.good + weight, good + weight];
  }
  return ordered / (good * bad);
}

/** The standard error of an AUC that is measured on so many cases, by Hanley and McNeil's formula. */
export function aucError(auc: number, adverse: number, good: number): number {
  const [ofAdverse, ofGood] = [auc / (2 - auc) - auc ** 2, (2 * auc ** 2) / (1 + auc) - auc ** 2];
  return Math.sqrt((auc * (1 - auc) + (adverse - 1) * ofAdverse + (good - 1) * ofGood) / (adverse * good));
}
