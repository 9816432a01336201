/** The lower-case words of a name: "annualIncome" and "Annual Income" both have "annual" and "income". */
export function wordsOfName(name: string): string[] {
  const spaced = name
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2');
  return spaced.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** A name for a person to read: "termMonths" and "term_months" are "term months". Signs and initials stay. */
export function spokenName(name: string): string {
  return name.replaceAll('_', ' ').replace(/(?<=\p{Ll})\p{Lu}(?=\p{Ll})/gu, (capital) => ` ${capital.toLowerCase()}`);
}

/** The name that a nested fact is stored under, as from a file: "applicant_income". Any other keeps its own. */
export function flatName(path: readonly string[]): string {
  return path.length === 1 ? path.join('') : path.map((key) => wordsOfName(key).join('_') || 'unnamed').join('_');
}
