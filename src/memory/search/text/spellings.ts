import { analyse } from './analyse.js';

/** Letters that have no accent to strip, with how they are typed without them. A word keeps to one of the rows. */
const ALPHABETS: Record<string, string>[] = [
  { ss: 'ß' },
  { l: 'ł' },
  { o: 'ø', ae: 'æ', th: 'þ', d: 'ð' },
  { oe: 'œ' },
  { d: 'đ' },
  { i: 'ı' },
];
const PLAIN = new Map(ALPHABETS.flatMap(Object.entries).map(([plain, letter]) => [letter, plain]));
const PATTERNS = ALPHABETS.map((alphabet) => new RegExp(Object.keys(alphabet).join('|'), 'g'));
const MOST_PLACES = 4;
const LONGEST = 40;

/**
 * The other terms under which a word may be indexed: "lodzi" as "łodzi", and the other way round. It is the request that
 * is respelled, so an index of any age serves.
 */
export function spellingsOf(token: string): string[] {
  const plain = token.replace(/[ßłøæþðœđı]/g, (letter) => PLAIN.get(letter) ?? letter);
  if (plain.length > LONGEST || !/^[a-z]{3,}$/.test(plain)) return [];
  const others = ALPHABETS.flatMap((alphabet, i) => {
    const places = Math.min(MOST_PLACES, plain.match(PATTERNS[i]!)?.length ?? 0);
    return Array.from({ length: 2 ** places - 1 }, (_, choice) => {
      let place = 0;
      return plain.replace(PATTERNS[i]!, (typed) => (((choice + 1) >> place++) & 1 ? alphabet[typed]! : typed));
    });
  });
  const folded = plain === token ? [] : analyse(plain).words.map(({ term }) => term);
  return [...folded, ...others.filter((other) => other !== token)];
}

const MARKED =
  /(?<![^\s(:=])[-−]\p{Sc}?\d[\d.,]{0,24}(?<=\d)|(?<![\p{L}\p{N}])\p{L}{1,3}\d?[-−+#]{1,3}(?![\p{L}\p{N}-])/gu;
const MOST_MARKED = 32;

/** The grades and negative numbers of a text, such as "a+" and "-500", whose signs its terms leave out. */
export function marksIn(text: string): string[] {
  if (!/[-−+#]/.test(text)) return [];
  return (text.match(MARKED) ?? []).slice(0, MOST_MARKED).map((each) =>
    each
      .toLowerCase()
      .replaceAll('−', '-')
      .replace(/[,\p{Sc}]/gu, ''),
  );
}
