import { LRUCache } from 'lru-cache';

/** Protected attributes, with patterns for a fact's name and for a mention in an answer. Both match `spacedWords(text)`. */
const ATTRIBUTES: { title: string; name: RegExp; mention: RegExp }[] = [
  {
    title: 'age',
    name: / (?:age|aged|years old|birth(?:day|date|year)?|born|dob|yob|elderly|senior citizen) /,
    mention: / (?:aged? \d+|years? old|too (?:young|old)|elderly|youth|(?:young|older) applicant) /,
  },
  {
    title: 'sex',
    name: / (?:sex|sexual|sexuality|gender|transgender|male|female|woman|pregnan\w+|maternity|salutation) /,
    mention: / (?:sex|gender|male|female|wom[ae]n|man(?! in the)|pregnan\w+) /,
  },
  {
    title: 'marital status',
    name: / (?:marital|marriage|(?:un)?married|divorced|widow(?:ed|er)?|(?:personal|family|familial|civil|relationship|sex and) status) /,
    mention: / (?:marital|(?:un)?married|divorced|widow\w*) /,
  },
  {
    title: 'nationality',
    name: / (?:foreigner|foreign (?:worker|national)|nationality|citizen(?:ship)?|national origin|native country|birthplace|immigra\w+) |^ country of origin $/,
    mention: / (?:foreigner|foreign (?:national|worker)|nationality|immigra\w+|citizen\w*) /,
  },
  {
    title: 'race',
    name: / (?:race|racial|ethnic\w*|hispanic|caste|(?:skin|applicant|borrower) colou?r) /,
    mention: / (?:race|racial|ethnic\w*) /,
  },
  { title: 'religion', name: / (?:religio\w+|creed|faith(?<!(?:good|bad) faith)) /, mention: / religio\w+ / },
  { title: 'disability', name: / (?:disabilit\w+|disabled|handicap\w*) /, mention: / disab\w+ / },
  { title: 'public assistance', name: / public assistance /, mention: / (?:public assistance|welfare) / },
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
/** "The car is 12 years old", and "a 12 year old car". */
const YEARS_OF_A_THING = new RegExp(
  ` (?:(?:${THING})s? (?:(?!(?:${PERSON}) )\\w+ ){1,4}years? old|years? old (?:${THING})s?(?! (?:${PERSON}) ))(?= )`,
  'g',
);
/** Names that are written with no break between their words, such as `DATEOFBIRTH` and `applicantage`. */
const RUN_TOGETHER = new RegExp(
  `(?<= (?:${PERSON}|code|is|days|dateof|yearof|placeof|countryof))(?=age |sex|gender|race|birth|dob|male|female|marital|married)` +
    '|(?<= (?:age|sex|gender|race|marital|personal|family|foreign|national))(?=years|yrs|group|band|code|status|worker|origin)',
  'g',
);

/** In lower case, with a space before and after each word. */
export function spacedWords(text: string): string {
  const parted = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=\d)|\\[nt]/gu, ' ');
  return ` ${parted.toLowerCase()} `.replace(/[^\p{L}\p{N}]+/gu, ' ');
}

/** Cached, since every fact of every case is checked and the names are few. */
const named = new LRUCache<string, typeof ATTRIBUTES>({ max: 5000, memoMethod: attributesIn });

function attributesIn(name: string): typeof ATTRIBUTES {
  const words = spacedWords(name).replace(RUN_TOGETHER, ' ').replace(OF_A_THING, ' thing');
  return ATTRIBUTES.filter((attribute) => attribute.name.test(words));
}

/** Whether a fact's name, in any spelling, is that of a protected attribute. It reads English. */
export function isProtectedAttribute(name: string): boolean {
  return named.memo(name).length > 0;
}

/**
 * The forbidden factors that a text cites: the `excluded` facts, by name or attribute, and, where `allowed` is given,
 * every other protected attribute that those facts do not cover.
 */
export function forbiddenMentions(text: string, excluded: readonly string[], allowed?: readonly string[]): string[] {
  const said = spacedWords(text).replace(OF_A_THING, '').replace(YEARS_OF_A_THING, '');
  const isSaid = ({ mention }: (typeof ATTRIBUTES)[number]): boolean => mention.test(said);
  const covered = [...excluded, ...(allowed ?? [])].flatMap(attributesIn);
  const others = allowed ? ATTRIBUTES.filter((attribute) => !covered.includes(attribute)) : [];
  return [
    ...excluded.filter((fact) => said.includes(spacedWords(fact)) || attributesIn(fact).some(isSaid)),
    ...others.filter(isSaid).map(({ title }) => title),
  ];
}
