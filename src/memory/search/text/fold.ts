/** French, Swedish and others group digits with these. A plain space may just as well part two numbers. */
const GROUPING_SPACE = /(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))/g;
/** No script needs more, and `normalize` takes quadratic time over a run of them. */
const HEAPED_MARKS = /([\p{M}\uff9e\uff9f]{8})[\p{M}\uff9e\uff9f]+/gu;
/** Soft hyphens, direction marks and the like. The zero-width space and non-joiner stay, since they part words. */
const INVISIBLE = /(?![\u200b\u200c])\p{Default_Ignorable_Code_Point}/gu;
/** Accents, and the vowel marks of Hebrew, Arabic and Syriac. Japanese voicing marks make another letter, and stay. */
const OPTIONAL_MARKS =
  /(?=\p{Mn})(?!\u3099|\u309a)[\p{sc=Inherited}\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Cyrillic}]/gu;
/** Arabic's stretching stroke, and the nukta of Indic scripts. */
const TATWEEL_AND_NUKTA = /\u0640|\u093c|\u09bc|\u0a3c|\u0abc|\u0b3c|\u0cbc/g;
/** Letters that have no mark to strip, with the letters that are typed in their place. */
const LETTERS: Record<string, string> = {
  ...{ ß: 'ss', ł: 'l', ø: 'o', æ: 'ae', þ: 'th', ð: 'd', œ: 'oe', đ: 'd', ı: 'i', ς: 'σ' },
  // Arabic's alef wasla, alef maksura and teh marbuta, and Persian's yeh and kaf.
  ...{ '\u0671': '\u0627', '\u0649': '\u064a', '\u0629': '\u0647', '\u06cc': '\u064a', '\u06a9': '\u0643' },
};
const VARIANT_LETTERS = new RegExp(`[${Object.keys(LETTERS).join('')}]`, 'g');
/** In both runs, a digit's value is its last four bits. */
const ARABIC_DIGITS = /[\u0660-\u0669\u06f0-\u06f9]/g;

/** One spelling for the ways to write a word: lower case, no optional marks, and "didn't" as "did not". */
export function fold(text: string): string {
  return (/\P{ASCII}/u.test(text) ? foldLetters(text) : text.toLowerCase())
    .replace(/\b(?:can['’]t|cannot)\b/g, 'can not')
    .replace(/\bwon['’]t\b/g, 'will not')
    .replace(/n['’]t\b/g, ' not');
}

function foldLetters(text: string): string {
  return text
    .replace(GROUPING_SPACE, "'")
    .replace(INVISIBLE, '')
    .replace(HEAPED_MARKS, '$1')
    .normalize('NFKD')
    .replace(OPTIONAL_MARKS, '')
    .replace(TATWEEL_AND_NUKTA, '')
    .replace(HEAPED_MARKS, '$1')
    .normalize('NFC')
    .toLowerCase()
    .replace(VARIANT_LETTERS, (letter) => LETTERS[letter] ?? letter)
    .replace(ARABIC_DIGITS, (digit) => String(digit.charCodeAt(0) & 0xf));
}
