/** In a shorter word, one letter more or less makes another word: "card" and "cart", "uk" and "us". */
const SHORTEST_MISTYPED = 5;

function words(name: string): string[] {
  const parted = name.normalize('NFKC').replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ');
  return parted.toLowerCase().match(/[\p{L}\p{M}]+|\p{N}+/gu) ?? [];
}

/** Lower-case letters and digits, with one space between words, for comparing what a model quotes with its source. */
export function plainWords(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();
}

function isPlural(word: string, singular: string): boolean {
  return singular.length > 2 && [`${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')].includes(word);
}

/** Whether two words differ by one letter added, dropped or changed, or two swapped. */
function isMistyped(a: string, b: string): boolean {
  if (/\p{N}/u.test(a + b)) return false;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [x, y] = [a.slice(same), b.slice(same)];
  const longest = Math.max(a.length, b.length);
  if (x === `${y[1]}${y[0]}${y.slice(2)}`) return longest >= SHORTEST_MISTYPED - 1;
  return longest >= SHORTEST_MISTYPED && (x.slice(1) === y.slice(1) || x.slice(1) === y || x === y.slice(1));
}

function isNear(a: readonly string[], b: readonly string[]): boolean {
  const isSlip = (x: string, y: string): boolean => isPlural(x, y) || isPlural(y, x) || isMistyped(x, y);
  if (a.length === 0) return false;
  if (a.join('') === b.join('')) return true;
  const slips = a.flatMap((word, i) => (word === b[i] ? [] : isSlip(word, b[i] ?? '')));
  return a.length === b.length && slips.length === 1 && slips[0] === true;
}

/** The known name that differs only in letter case, separators, a plural or one mistyped letter. */
export function nearMiss(name: string, known: readonly string[]): string | undefined {
  const given = words(name);
  return known.find((each) => isNear(given, words(each)));
}

/** A near miss, or else a known name that has a word more or less: `tenantId` for `tenant`. */
export function optionMeant(name: string, known: readonly string[]): string | undefined {
  const starts = (whole: string, start: string): boolean =>
    `${words(whole).join(' ')} `.startsWith(`${words(start).join(' ')} `);
  return nearMiss(name, known) ?? known.find((each) => starts(each, name) || starts(name, each));
}
