/** English words that carry grammar rather than a subject. In other languages, rarity alone tells words apart. */
export const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about after again all also am an and any are as at be because been before being both but by can could d did do does
  doing each for from had has have having he her here hers herself him himself his how i if in into is it its itself just
  ll m me might mine more most much must my myself no nor not of on once only or other our ours ourselves own please re s
  same shall she should so some such t than that the their theirs them themselves then there these they this those through
  to too until us ve very was we were what when where which while who whom whose why will with would you your yours
  yourself`.split(/\s+/),
);

/** Stems that any request may have, whatever it is about. They count in full, but make no memory relevant. */
export const VAGUE_TERMS: ReadonlySet<string> = new Set(
  `alreadi anyth best come even ever everi get give go good got hello help hi know let like long look made make mani need
  never new now off ok one out over realli right said say see someth still take tell thank thing think time today
  tomorrow two up use want way well yes yesterday yet`.split(/\s+/),
);
