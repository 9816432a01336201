import { isDeepStrictEqual } from 'node:util';
import type { CategoryOptions } from '../core/domain/category.js';
import type { CheckedScope } from '../core/domain/scope.js';
import { isDecisionCategory, labelMeaning, normalizeWord } from '../core/domain/vocabulary.js';
import { factKey } from '../core/input/facts.js';
import { digest } from '../core/records/digest.js';
import { whole } from '../core/records/pages.js';
import { bodyOf, isLive, newRecord } from '../core/records/record.js';
import { keep, type Runtime } from '../core/runtime.js';

export const LABEL_SETTINGS = { adverse: 'adverseOutcomes', good: 'goodOutcomes', open: 'openOutcomes' } as const;

/** The settings that an import took from flags, and that the app needs too. */
export type ImportSettings = Pick<
  CategoryOptions,
  'adverseOutcomes' | 'goodOutcomes' | 'openOutcomes' | 'allowFacts' | 'links' | 'amountFact'
>;

function keyFor({ tenantId, category }: CheckedScope): string {
  return digest('import settings', tenantId, category);
}

/** The part of `wanted` that a category's settings lack or contradict. */
export function lacking(wanted: ImportSettings, category: CategoryOptions): ImportSettings {
  const absent = (names: readonly string[] = [], present: readonly string[] = []): string[] =>
    names.filter((name) => !present.some((each) => factKey(each) === factKey(name)));
  const lists: [keyof ImportSettings, string[]][] = [
    ...Object.entries(LABEL_SETTINGS).map(([meaning, setting]): [keyof ImportSettings, string[]] => [
      setting,
      (wanted[setting] ?? []).filter((label) => labelMeaning(category, label) !== meaning),
    ]),
    ['allowFacts', absent(wanted.allowFacts, [...(category.allowFacts ?? []), ...(category.excludeFacts ?? [])])],
    ['links', absent(wanted.links, category.links)],
  ];
  const { amountFact } = wanted;
  return {
    ...Object.fromEntries(lists.filter(([, names]) => names.length > 0)),
    ...(amountFact && factKey(amountFact) !== factKey(category.amountFact ?? '') && { amountFact }),
  };
}

export async function importSettings(runtime: Runtime, scope: CheckedScope): Promise<ImportSettings> {
  const [record] = await whole(runtime.store).get([keyFor(scope)]);
  return isLive(record) ? bodyOf<ImportSettings>(record) : {};
}

/**
 * Keeps an import's flags for `doctor`. A later import has the last word, so that a wrong flag can be taken back: on
 * the labels that it declares, and on the facts if it brings cases.
 */
export async function saveImportSettings(
  runtime: Runtime,
  scope: CheckedScope,
  flagged: ImportSettings,
  hasCases: boolean,
): Promise<void> {
  const category = runtime.category(scope.category);
  const before = await importSettings(runtime, scope);
  const labels = Object.entries(LABEL_SETTINGS).map(([meaning, setting]): [string, string[]] => {
    const standing = (before[setting] ?? []).filter((label) =>
      [meaning, 'unknown'].includes(labelMeaning(category, label)),
    );
    return [setting, [...new Set([...standing, ...(flagged[setting] ?? [])].map(normalizeWord))]];
  });
  const { allowFacts, links, amountFact } = { ...(hasCases && isDecisionCategory(category) ? {} : before), ...flagged };
  const settings = Object.fromEntries(
    [...labels, ...Object.entries({ allowFacts, links, amountFact })].filter(([, value]) => value?.length),
  );
  if (isDeepStrictEqual(settings, before)) return;
  const record = newRecord({ key: keyFor(scope), type: 'import settings', at: runtime.now() }, settings);
  await keep(runtime, [{ op: 'put', record }]);
}
