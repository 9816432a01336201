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

/** These state a finding about the case, and no doubt about the answer. */
const FINDINGS =
  /(?:insufficient (?:account |available )?(?:funds?|balance|income|collateral|credit|savings|liquidity|cash|stock)|funds (?:are|were) insufficient)(?= )/g;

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

const DEFAULT_PHRASES = HEDGE_WORDS.map((word) => ({ word, phrase: spaced(word) }));

/** The hedging words that the text uses. */
export function hedgesIn(text: string, words?: readonly string[]): string[] {
  const whole = spaced(text.replace(FIELD_NAME, ' '));
  const withoutFindings = whole.replace(FINDINGS, '.');
  return (words?.map((word) => ({ word, phrase: spaced(word) })) ?? DEFAULT_PHRASES)
    .filter(({ phrase }) => phrase !== ' ' && (phrase.search(FINDINGS) < 0 ? withoutFindings : whole).includes(phrase))
    .map(({ word }) => word);
}
