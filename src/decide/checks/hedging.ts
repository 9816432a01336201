const HEDGE_WORDS = [
  'unclear',
  'insufficient',
  'uncertain',
  'unsure',
  'not sure',
  'inconclusive',
  'cannot determine',
  "can't determine",
  'unable to determine',
  'not enough information',
  'hard to say',
];

/** "Insufficient" states a finding where it is said of something in the case, and a doubt where it is said of the evidence. */
const OF_THE_CASE =
  /^(?:funds?|balances?|incomes?|earnings|salary|revenues?|collateral|security|equity|assets|capital|credit|references|employment|residence|savings|reserves|deposits?|payments?|liquidity|cash|stock)$/;
const OF_THE_EVIDENCE =
  /^(?:evidence|information|info|data|details?|context|facts|basis|grounds|confidence|precedents?)$/;
/** How many words away its subject may be. */
const REACH = 6;

/** In a response that is JSON, a field's name belongs to the schema and not to the answer. */
const FIELD_NAME = /"\w{1,64}":(?!true)/g;

/** Lower-case words between single spaces, so that a phrase matches across punctuation and never inside a word. */
function spaced(text: string): string {
  const words = text
    .toLowerCase()
    .replace(/\\[nt]|[^\p{L}\p{N}\p{M}.,;:!?]/gu, ' ')
    .replace(/[.,;:!?]/g, ' . ');
  // Scripts that are written without spaces match at any character.
  return ` ${words.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, ' $& ')} `.replace(/ {2,}/g, ' ');
}

/**
 * Whether "insufficient" describes the case and not the evidence, by the clause's nearest cue word (the later on a
 * tie).
 */
function isFinding(clause: readonly string[], place: number): boolean {
  for (let distance = 1; distance <= REACH; distance++) {
    for (const word of [clause[place + distance] ?? '', clause[place - distance] ?? '']) {
      if (OF_THE_EVIDENCE.test(word)) return false;
      if (OF_THE_CASE.test(word)) return true;
    }
  }
  return false;
}

function withoutFindings(text: string): string {
  if (!text.includes(' insufficient ')) return text;
  const clauses = text.split('.').map((clause) => clause.split(' '));
  return clauses
    .map((words) => words.map((word, i) => (word === 'insufficient' && isFinding(words, i) ? '.' : word)).join(' '))
    .join('.');
}

const DEFAULT_PHRASES = HEDGE_WORDS.map((word) => ({ word, phrase: spaced(word) }));

/** The hedging words that the text uses. */
export function hedgesIn(text: string, words?: readonly string[]): string[] {
  const whole = spaced(text.replace(FIELD_NAME, ' '));
  const doubts = withoutFindings(whole);
  return (words?.map((word) => ({ word, phrase: spaced(word) })) ?? DEFAULT_PHRASES)
    .filter(({ phrase }) => phrase !== ' ' && (phrase === ' insufficient ' ? doubts : whole).includes(phrase))
    .map(({ word }) => word);
}
