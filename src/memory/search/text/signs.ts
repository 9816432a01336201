const NEGATIVE = String.raw`(?<![^\s(:=])[-−]\p{Sc}?\d[\d.,]{0,24}(?<=\d)`;
const GRADE = String.raw`(?<![\p{L}\p{N}])\p{L}{1,3}\d?[-−+#]{1,3}(?![\p{L}\p{N}-])`;
const BESIDE_A_NUMBER = String.raw`(?:\p{Sc}|[<>≤≥]=?)(?= ?\d)|(?<=\d ?)\p{Sc}`;
const SIGNED = new RegExp(`${NEGATIVE}|${GRADE}|${BESIDE_A_NUMBER}`, 'gu');
const MOST_SIGNS = 32;

/** What a text's terms leave out: grades such as "a+", negative numbers, and currency and comparison signs. */
export function signsIn(text: string): string[] {
  if (!/[-−+#<>≤≥\p{Sc}]/u.test(text)) return [];
  const signs = (text.match(SIGNED) ?? []).map((each) =>
    each
      .toLowerCase()
      .replaceAll('−', '-')
      .replace(/,|(?<=-)\p{Sc}/gu, ''),
  );
  return [...new Set(signs)].slice(0, MOST_SIGNS);
}
