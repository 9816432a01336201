import { HindsightError } from '../errors.js';
import {
  type Check,
  checkBoolean,
  checkFunction,
  checkId,
  checkIds,
  checkObject,
  checkShare,
  fields,
  invalid,
  oneOf,
  wholeNumber,
} from '../input/arguments.js';
import { checkSchema, type FactsSchema } from '../input/fact-schema.js';
import { factKey } from '../input/facts.js';
import { LIMITS, overLimit } from '../input/limits.js';
import { checkTriageFits } from './cut-off.js';
import type { Costs, NoticeWording, Rule, TriageOptions } from './decision.js';
import { checkCosts, checkRules, checkRulesFit, checkTriage } from './decision-settings.js';
import type { Facts } from './memory.js';
import { checkVocabulary, normalizeWord, type VocabularyOptions } from './vocabulary.js';

export const DEFAULT_CONFIDENCE_THRESHOLD = 0.55;

interface RiskOptions {
  /** By fact: "up" where more of it may never lower the risk, and "down" where it may never raise it. */
  directions?: Record<string, 'up' | 'down'>;
  /** By fact: your own wording of the reason that it gives for an adverse decision. */
  reasons?: Record<string, string>;
  /** By fact: the numbers that are codes and not amounts, such as -7 for "never". */
  special?: Record<string, number[]>;
}

type SchemaFacts<Schema> = FactsSchema extends Schema
  ? Facts
  : Schema extends FactsSchema<unknown, infer Output>
    ? Output
    : Facts;

export interface CategoryOptions<Schema = FactsSchema> extends VocabularyOptions {
  /** The schema that each case's facts must fit. It also types the instance's calls. */
  facts?: Schema extends FactsSchema ? Schema : FactsSchema;
  /** A run with less confidence is flagged. 0.55 when absent. */
  confidenceThreshold?: number;
  /** Words and phrases that flag a response as hedging. They replace the built-in ones. */
  hedgeWords?: string[];
  /** Facts that reach neither the store, recall nor `run.facts`. In recalled text, only a JSON field or `name: value` is left out. */
  excludeFacts?: string[];
  /** The only facts that do. */
  includeFacts?: string[];
  /** The most that a context may take, by estimate. 1,000 when absent. */
  contextTokens?: number;
  /** False shows precedents in a context as facts, decision and outcome only. */
  freeText?: boolean;
  /** A memory older than this is out of recall. It stays in the store. */
  expireAfterDays?: number;
  /** Lets in a fact that looks like a protected attribute, or that predicts the outcome too well to be true. */
  allowFacts?: string[];
  /** False turns the risk estimate off. */
  risk?: false | RiskOptions;
  /** The lender's own rules, in order. The first that holds decides. */
  rules?: readonly Rule<SchemaFacts<Schema>>[];
  /** The price of each kind of error, from which the cut-off follows. */
  costs?: Costs | ((facts: SchemaFacts<Schema>) => Costs);
  /** Lets the estimate settle the clear cases, with no model call. */
  triage?: boolean | TriageOptions;
  /** Your own wording of the notice to an applicant. */
  notice?: NoticeWording;
  /** The facts that name a thing with a history, such as a card or a device. */
  links?: string[];
  /** The fact that has a case's amount, for each link's usual amount. */
  amountFact?: string;
  /** Takes a verdict from the label: an accepted case that ended adversely was wrong, and one that ended well was right. */
  judgeByOutcome?: boolean;
  /** Flags an adverse decision with no specific reason. On when `excludeFacts` or `adverseDecisions` is set. */
  requireReasons?: boolean;
  /** Records what would be recalled, and gives the executor none of it. */
  shadow?: boolean;
  /** This share of cases is decided without memory, so that `monitor` can show what memory changes. */
  holdout?: number;
  /** Facts that are kept for group totals alone. A list gives the edges of a number's bands. */
  monitorFacts?: Record<string, true | number[]>;
  /** While a user has at most this many memories, a context shows them all, in order. */
  wholeHistory?: number;
  /** Has the instance's `model` draw lasting facts from what each user says. */
  extract?: boolean;
  /** Refuses a call without a `userId`, so that a missing login cannot publish a conversation. */
  private?: boolean;
  /** A decision record is kept this long, even when its person is forgotten. */
  retainForDays?: number;
  /** No result without a record that will last. On when `adverseOutcomes` is set. */
  requireAudit?: boolean;
  /** An incident opens at `threshold` users (5) in `windowMinutes` (60), and ends after `quietMinutes` (240) of silence. */
  incidents?: { threshold?: number; windowMinutes?: number; quietMinutes?: number };
}

const checkMinutes = wholeNumber(1, 525_600);
const checkIncidents = fields({
  threshold: wholeNumber(2, 1000),
  windowMinutes: checkMinutes,
  quietMinutes: checkMinutes,
});

function byFact<T>(check: Check<T>): Check<Record<string, T>> {
  return (name: string, value: unknown): Record<string, T> =>
    Object.fromEntries(
      Object.entries(checkObject(name, value)).map(([fact, each]) => [fact, check(`${name}.${fact}`, each)]),
    );
}

function checkCodes(name: string, value: unknown): number[] {
  if (!Array.isArray(value) || !value.every(Number.isFinite)) throw invalid(name, 'an array of numbers', value);
  if (value.length > LIMITS.specialCodes)
    throw overLimit(name, `${LIMITS.specialCodes} codes`, 'Give the rare ones one shared code.');
  return [...value];
}

function checkRisk(name: string, value: unknown): CategoryOptions['risk'] {
  if (typeof value === 'boolean') return value && {};
  return fields({ directions: byFact(oneOf('up', 'down')), reasons: byFact(checkId), special: byFact(checkCodes) })(
    name,
    value,
  );
}

function checkLinks(name: string, value: unknown): string[] {
  const links = checkIds(name, value);
  if (links.length > LIMITS.links) throw overLimit(name, `${LIMITS.links} links`, 'Keep the most telling.');
  return [...new Map(links.map((link) => [factKey(link), link])).values()];
}

function checkBands(name: string, value: unknown): true | number[] {
  const rises = (edges: unknown[]): boolean =>
    edges.every((edge, i) => Number.isFinite(edge) && (i === 0 || Number(edge) > Number(edges[i - 1])));
  if (value === true) return value;
  if (Array.isArray(value) && value.length > 0 && value.length < LIMITS.groups && rises(value)) return [...value];
  throw invalid(name, `true, or a list of under ${LIMITS.groups} rising numbers`, value);
}

function checkMonitorFacts(name: string, value: unknown): CategoryOptions['monitorFacts'] {
  const facts = byFact(checkBands)(name, value);
  if (Object.keys(facts).length <= LIMITS.monitorFacts) return facts;
  throw overLimit(name, `${LIMITS.monitorFacts} facts`, 'Keep those that matter most.');
}

const CHECKS: { [Name in keyof CategoryOptions]-?: (name: string, value: unknown) => CategoryOptions[Name] } = {
  facts: checkSchema,
  confidenceThreshold: checkShare,
  hedgeWords: checkIds,
  excludeFacts: checkIds,
  includeFacts: checkIds,
  contextTokens: wholeNumber(200, LIMITS.contextTokens),
  freeText: checkBoolean,
  expireAfterDays: wholeNumber(1, 36_500),
  adverseOutcomes: checkIds,
  goodOutcomes: checkIds,
  openOutcomes: checkIds,
  allowFacts: checkIds,
  risk: checkRisk,
  rules: checkRules,
  costs: checkCosts,
  triage: checkTriage,
  notice: (name: string, value: unknown): NoticeWording => {
    checkFunction(name, value);
    return value as NoticeWording;
  },
  links: checkLinks,
  amountFact: checkId,
  matures: fields({ afterDays: wholeNumber(1, 36_500), as: checkId }, ['afterDays', 'as']),
  judgeByOutcome: checkBoolean,
  acceptDecisions: checkIds,
  referDecisions: checkIds,
  adverseDecisions: checkIds,
  requireReasons: checkBoolean,
  shadow: checkBoolean,
  holdout: checkShare,
  monitorFacts: checkMonitorFacts,
  wholeHistory: wholeNumber(1, LIMITS.memoriesInContext),
  extract: checkBoolean,
  private: checkBoolean,
  retainForDays: wholeNumber(1, 36_500),
  requireAudit: checkBoolean,
  incidents: checkIncidents,
};

export function checkCategoryOptions(name: string, given: unknown): CategoryOptions {
  const options: CategoryOptions = fields(CHECKS)(name, given);
  const needy = (['judgeByOutcome', 'risk'] as const).find((option) => options[option]);
  if (needy && !options.adverseOutcomes?.length)
    throw new HindsightError('invalid_argument', `${name}.${needy} needs adverseOutcomes. Name the bad labels.`);
  checkVocabulary(name, options);
  checkRulesFit(name, options);
  checkTriageFits(name, options);
  return options;
}

export function riskOptionsOf({ risk }: CategoryOptions): Required<RiskOptions> {
  const { directions = {}, reasons = {}, special = {} } = risk || {};
  return { directions, reasons, special };
}

/** "Approve" and "approve " are one decision. */
export function sameLabel(a: string, b: string): boolean {
  return normalizeWord(a) === normalizeWord(b);
}
