/** What a lender may not weigh, as a fact's name shows it and as an answer speaks of it. Both read `wordsOf` a text. */
const ATTRIBUTES: { name: RegExp; mention: RegExp }[] = [
  {
    name: / (?:age|aged|years old|birth(?:day|date|year)?|born|dob|yob|elderly|senior citizen) /,
    mention: / (?:aged? \d+|years? old|too (?:young|old)|elderly|youth|(?:young|older) applicant) /,
  },
  {
    name: / (?:sex|sexual|sexuality|gender|transgender|male|female|woman|pregnan\w+|maternity|salutation) /,
    mention: / (?:sex|gender|male|female|wom[ae]n|man|pregnan\w+) /,
  },
  {
    name: / (?:marital|marriage|(?:un)?married|divorced|widow(?:ed|er)?|(?:personal|family|familial|civil|relationship|sex and) status) /,
    mention: / (?:marital|(?:un)?married|divorced|widow\w*) /,
  },
  {
    name: / (?:foreigner|foreign (?:worker|national)|nationality|citizen(?:ship)?|national origin|native country|birthplace|immigra\w+) |^ country of origin $/,
    mention: / (?:foreigner|foreign (?:national|worker)|nationality|immigra\w+|citizen\w*) /,
  },
  {
    name: / (?:race|racial|ethnic\w*|hispanic|caste|skin colou?r) |^ (?:applicant |borrower )?colou?r $/,
    mention: / (?:race|racial|ethnic\w*) /,
  },
  { name: / (?:religio\w+|creed|faith(?<!(?:good|bad) faith)) /, mention: / religio\w+ / },
  { name: / (?:disabilit\w+|disabled|handicap\w*) /, mention: / disab\w+ / },
  { name: / public assistance /, mention: / (?:public assistance|welfare) / },
];

const PERSON = 'applicant|borrower|customer|client|person|holder|cardholder|owner|user|driver|spouse|member|cust|buyer';
const THING = `account acct credit file history bureau trade tradeline line loan debt mortgage vehicle car auto property
house home building business company firm card device domain email phone sim address ip session token password cookie
profile listing order invoice payment transaction claim policy ticket asset equipment collateral merchant shop store job
employment relationship membership subscription wallet app browser cache data record report inquiry delinquency oldest
newest payee beneficiary`
  .split(/\s/)
  .join('|');
/** A thing has an age too, and can be disabled. "Account holder age" is a person's, as is "age at loan start". */
const OF_A_THING = new RegExp(
  ` (?:(?:${THING})s? (?:(?:avg|average|mean|max|min|is) )?(?:age|disabled)|age (?:in \\w+ )?(?:of )?(?:the )?(?:${THING})s?(?! (?:${PERSON}) ))(?= )`,
  'g',
);
/** Names that are written with no break between their words, such as `DATEOFBIRTH` and `applicantage`. */
const RUN_TOGETHER = new RegExp(
  `(?<= (?:${PERSON}|code|is|days|dateof|yearof|placeof|countryof))(?=age |sex|gender|race|birth|dob|male|female|marital|married)` +
    '|(?<= (?:age|sex|gender|race|marital|personal|family|foreign|national))(?=years|yrs|group|band|code|status|worker|origin)',
  'g',
);

/** In lower case, with a space before and after each word. */
export function wordsOf(text: string): string {
  const parted = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=\d)|\\[nt]/gu, ' ');
  return ` ${parted.toLowerCase()} `.replace(/[^\p{L}\p{N}]+/gu, ' ');
}

function attributesIn(name: string): typeof ATTRIBUTES {
  const words = wordsOf(name).replace(RUN_TOGETHER, ' ').replace(OF_A_THING, ' thing');
  return ATTRIBUTES.filter((attribute) => attribute.name.test(words));
}

/** Whether a fact's name, in any spelling, is that of a protected attribute. It reads English. */
export function isProtectedAttribute(name: string): boolean {
  return attributesIn(name).length > 0;
}

/** Those of the facts that a text names, or whose protected attribute it speaks of. */
export function factsCited(text: string, facts: readonly string[]): string[] {
  const said = facts.length > 0 ? wordsOf(text).replace(OF_A_THING, '') : '';
  return facts.filter(
    (fact) => said.includes(wordsOf(fact)) || attributesIn(fact).some(({ mention }) => mention.test(said)),
  );
}
