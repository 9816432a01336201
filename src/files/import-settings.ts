import { isDeepStrictEqual } from 'node:util';
import type { CategoryOptions } from '../core/domain/category.js';
import type { CheckedScope } from '../core/domain/scope.js';
import { labelMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { factKey } from '../core/input/facts.js';
import { definedOnly } from '../core/input/schema.js';
import { digest } from '../core/records/digest.js';
import { strictReader } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../core/records/record.js';
import { applyWarningIfVolatile, type Runtime } from '../core/runtime.js';
import type { Survey } from './survey.js';

const LABEL_SETTINGS = { adverse: 'adverseOutcomes', good: 'goodOutcomes', open: 'openOutcomes' } as const;

/** The settings that flags can change. */
const FLAGGED = [
  ...Object.values(LABEL_SETTINGS),
  'allowFacts',
  'excludeFacts',
  'includeFacts',
  'links',
  'amountFact',
] as const;
/** Those that an import took from flags, and that the app needs too. */
type ImportSettings = Pick<CategoryOptions, (typeof FLAGGED)[number]>;

function keyFor({ tenantId, category }: CheckedScope): string {
  return digest('import settings', tenantId, category);
}

/** The settings as they are written in a config. */
export function settingsText(settings: ImportSettings): string {
  return Object.entries(settings)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(', ');
}

/** The settings in which flags have changed the config's, each with its whole new value. */
export function settingsToAdd(own: CategoryOptions, used: CategoryOptions, { labels }: Survey): ImportSettings {
  const changed = FLAGGED.filter((name) => !isDeepStrictEqual(own[name] ?? [], used[name] ?? []));
  const settings: ImportSettings = Object.fromEntries(changed.map((name) => [name, used[name]]));
  // Of the built-in good labels, only those that the file uses are worth copying.
  const goodOutcomes = settings.goodOutcomes?.filter(
    (word) => own.goodOutcomes || labelMeaning({}, word) !== 'good' || labels.some(({ label }) => label === word),
  );
  return goodOutcomes?.length ? { ...settings, goodOutcomes } : settings;
}

/** The settings of earlier imports that the category lacks or contradicts. */
export async function missingSettings(runtime: Runtime, scope: CheckedScope): Promise<ImportSettings> {
  const [wanted, category] = [await savedSettings(runtime, scope), runtime.category(scope.category)];
  const { allowFacts = [], excludeFacts = [], links = [], amountFact = '' } = category;
  const isAbsent = (name: string, present: string[]): boolean => !present.map(factKey).includes(factKey(name));
  const missing: ImportSettings = {};
  for (const [meaning, setting] of Object.entries(LABEL_SETTINGS)) {
    missing[setting] = wanted[setting]?.filter((label) => labelMeaning(category, label) !== meaning);
  }
  missing.allowFacts = wanted.allowFacts?.filter((name) => isAbsent(name, [...allowFacts, ...excludeFacts]));
  missing.links = wanted.links?.filter((name) => isAbsent(name, links));
  if (wanted.amountFact && isAbsent(wanted.amountFact, [amountFact])) missing.amountFact = wanted.amountFact;
  return withoutEmpty(missing);
}

function withoutEmpty(settings: ImportSettings): ImportSettings {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value?.length));
}

async function savedSettings(runtime: Runtime, scope: CheckedScope): Promise<ImportSettings> {
  const [record] = await strictReader(runtime.store).get([keyFor(scope)]);
  return isLive(record) ? bodyOf<ImportSettings>(record) : {};
}

/**
 * Keeps an import's flags for `doctor`. A later import overrides them, so that a wrong flag can be corrected: for the
 * labels that it declares, and for the facts if it brings cases.
 */
export async function saveImportSettings(
  runtime: Runtime,
  scope: CheckedScope,
  flagged: ImportSettings,
  hasCases: boolean,
): Promise<void> {
  const category = runtime.category(scope.category);
  const before = await savedSettings(runtime, scope);
  const { allowFacts, links, amountFact } = hasCases ? flagged : { ...before, ...definedOnly(flagged) };
  const all: ImportSettings = { allowFacts, links, amountFact };
  for (const [meaning, setting] of Object.entries(LABEL_SETTINGS)) {
    const kept = (before[setting] ?? []).filter((label) =>
      [meaning, 'unknown'].includes(labelMeaning(category, label)),
    );
    all[setting] = [...new Set([...kept, ...(flagged[setting] ?? [])].map(normalizeWord))];
  }
  const settings = withoutEmpty(all);
  if (isDeepStrictEqual(settings, before)) return;
  const record = newRecord({ key: keyFor(scope), type: 'import settings', at: runtime.now() }, settings);
  await applyWarningIfVolatile(runtime, [{ op: 'put', record }]);
}
