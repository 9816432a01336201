import * as v from 'valibot';
import { HindsightError } from '../errors.js';
import { FACTS_SCHEMA, type FactsSchema } from '../input/fact-schema.js';
import { factKey } from '../input/facts.js';
import { LIMITS } from '../input/limits.js';
import {
  callback,
  ID,
  IDS,
  type Input,
  options,
  parse,
  recordOf,
  SHARE,
  satisfying,
  tooMuch,
  wholeNumber,
} from '../input/schema.js';
import { DAYS } from '../time.js';
import { checkTriageFits } from './cut-off.js';
import { COSTS, type Costs, type NoticeWording, RULES, type Rule, TRIAGE } from './decision.js';
import type { Facts } from './memory.js';
import {
  checkVocabulary,
  decisionMeaning,
  howToDeclareDecision,
  isDecisionCategory,
  normalizeWord,
  VOCABULARY,
  type VocabularyOptions,
} from './vocabulary.js';

export const DEFAULT_CONFIDENCE_THRESHOLD = 0.55;

const CODES = v.pipe(
  satisfying<number[]>('an array of numbers', (codes) => Array.isArray(codes) && codes.every(Number.isFinite)),
  v.maxLength(LIMITS.specialCodes, tooMuch(`${LIMITS.specialCodes} codes`, 'Give the rare ones one shared code.')),
  v.transform((codes) => [...codes]),
);

const RISK = options({
  /** By fact: "up" where more of it may never lower the risk, and "down" where it may never raise it. */
  directions: v.optional(recordOf(v.picklist(['up', 'down']))),
  /** By fact: your own wording of the reason that it gives for an adverse decision. */
  reasons: v.optional(recordOf(ID)),
  /** By fact: the numbers that are codes and not amounts, such as -7 for "never". */
  special: v.optional(recordOf(CODES)),
});

const LINKS = v.pipe(
  IDS,
  v.maxLength(LIMITS.links, tooMuch(`${LIMITS.links} links`, 'Keep the most telling.')),
  v.transform((links) => [...new Map(links.map((link) => [factKey(link), link])).values()]),
);

function areBandEdges(edges: number[]): boolean {
  if (!Array.isArray(edges) || edges.length === 0 || edges.length >= LIMITS.groups) return false;
  return edges.every((edge, i) => Number.isFinite(edge) && edge > (edges[i - 1] ?? Number.NEGATIVE_INFINITY));
}

const BANDS = satisfying<true | number[]>(
  `true, or a list of under ${LIMITS.groups} rising numbers`,
  (bands) => bands === true || areBandEdges(bands),
);

const MONITOR_FACTS = v.pipe(
  recordOf(BANDS),
  v.maxEntries(LIMITS.monitorFacts, tooMuch(`${LIMITS.monitorFacts} facts`, 'Keep those that matter most.')),
  v.transform((facts) => structuredClone(facts)),
);

const MINUTES = v.optional(wholeNumber(1, 525_600));
const INCIDENTS = options({
  threshold: v.optional(wholeNumber(2, 1000)),
  windowMinutes: MINUTES,
  quietMinutes: MINUTES,
});

const SETTINGS = options({
  facts: v.optional(FACTS_SCHEMA),
  rules: v.optional(RULES),
  costs: v.optional(v.lazy((costs) => (typeof costs === 'function' ? callback<(facts: Facts) => Costs>() : COSTS))),
  ...VOCABULARY.entries,
  /** A run with less confidence is flagged. 0.55 when absent. */
  confidenceThreshold: v.optional(SHARE),
  /** Words and phrases that flag a response as hedging. They replace the built-in ones. */
  hedgeWords: v.optional(IDS),
  /** Facts that reach neither the store, recall nor `run.facts`. In recalled text, only a JSON field or `name: value` is left out. */
  excludeFacts: v.optional(IDS),
  /** An allowlist: all other facts are excluded. */
  includeFacts: v.optional(IDS),
  /** The context's token budget, by estimate. 1,000 when absent. */
  contextTokens: v.optional(wholeNumber(200, LIMITS.contextTokens)),
  /** False shows precedents in a context as facts, decision and outcome only. */
  freeText: v.optional(v.boolean()),
  /** A memory older than this is out of recall. It stays in the store. */
  expireAfterDays: v.optional(DAYS),
  /** Lets in a fact that looks like a protected attribute, or that predicts the outcome too well to be true. */
  allowFacts: v.optional(IDS),
  /** False turns the risk estimate off. */
  risk: v.optional(v.union([v.boolean(), RISK])),
  /** Lets the estimate settle the clear cases, with no model call. */
  triage: v.optional(v.union([v.boolean(), TRIAGE])),
  /** Your own wording of the notice to an applicant. */
  notice: v.optional(callback<NoticeWording>()),
  /** The facts that name a thing with a history, such as a card or a device. */
  links: v.optional(LINKS),
  /** The fact that has a case's amount, for each link's usual amount. */
  amountFact: v.optional(ID),
  /**
   * Infers `correct` from the label: an accepted case that ended adversely was wrong, and one that ended well was
   * right.
   */
  judgeByOutcome: v.optional(v.boolean()),
  /** Flags an adverse decision with no specific reason. On when `excludeFacts` or `adverseDecisions` is set. */
  requireReasons: v.optional(v.boolean()),
  /** Records what would be recalled, and gives the executor none of it. */
  shadow: v.optional(v.boolean()),
  /** This share of cases is decided without memory, so that `monitor` can show what memory changes. */
  holdout: v.optional(SHARE),
  /** Facts that are kept for group totals alone. A list gives the edges of a number's bands. */
  monitorFacts: v.optional(MONITOR_FACTS),
  /** While a user has at most this many memories, a context shows them all, in order. */
  wholeHistory: v.optional(wholeNumber(1, LIMITS.memoriesInContext)),
  /** Has the instance's `model` draw lasting facts from what each user says. */
  extract: v.optional(v.boolean()),
  /** Refuses a call without a `userId`, so that a missing login cannot publish a conversation. */
  private: v.optional(v.boolean()),
  /** A decision record is kept this long, even when its person is forgotten. */
  retainForDays: v.optional(DAYS),
  /** Fails a run whose decision record cannot be stored durably. On when `adverseOutcomes` is set. */
  requireAudit: v.optional(v.boolean()),
  /** An incident opens at `threshold` users (5) in `windowMinutes` (60), and ends after `quietMinutes` (240) of silence. */
  incidents: v.optional(INCIDENTS),
});

type SchemaFacts<Schema> = FactsSchema extends Schema
  ? Facts
  : Schema extends FactsSchema<unknown, infer Output>
    ? Output
    : Facts;

/** `VocabularyOptions` is added separately, since published types drop the comments of spread entries. */
type PlainSettings = Omit<Input<typeof SETTINGS>, 'facts' | 'rules' | 'costs' | keyof VocabularyOptions> &
  VocabularyOptions;

export interface CategoryOptions<Schema = FactsSchema> extends PlainSettings {
  /** The schema that each case's facts must fit. It also types the instance's calls. */
  facts?: Schema extends FactsSchema ? Schema : FactsSchema;
  /** Your own rules, in order. The first that matches decides. */
  rules?: readonly Rule<SchemaFacts<Schema>>[];
  /** The price of each kind of error, from which the cut-off follows. */
  costs?: Costs | ((facts: SchemaFacts<Schema>) => Costs);
}

export function checkCategoryOptions(name: string, given: unknown): CategoryOptions {
  const category = parse(name, SETTINGS, given);
  const needy = (['judgeByOutcome', 'risk'] as const).find((option) => category[option]);
  if (needy && !isDecisionCategory(category))
    throw new HindsightError('invalid_argument', `${name}.${needy} needs adverseOutcomes. Name the bad labels.`);
  checkVocabulary(name, category);
  // An undeclared decision would count as neither accepted nor refused, and reach no review queue.
  const unknown = category.rules?.find(({ decision }) => decisionMeaning(category, decision) === 'unknown');
  if (unknown && isDecisionCategory(category))
    throw new HindsightError(
      'invalid_argument',
      `${name} does not say what "${unknown.decision}", the decision of its rule "${unknown.id}", means. ${howToDeclareDecision(category)}`,
    );
  checkTriageFits(name, category);
  return category;
}

export function riskOptionsOf({ risk }: CategoryOptions): Required<Input<typeof RISK>> {
  const { directions = {}, reasons = {}, special = {} } = typeof risk === 'object' ? risk : {};
  return { directions, reasons, special };
}

/** "Approve" and "approve " are one decision. */
export function sameLabel(a: string, b: string): boolean {
  return normalizeWord(a) === normalizeWord(b);
}
