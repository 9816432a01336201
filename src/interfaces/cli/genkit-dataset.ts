import { listPastCases, readCase } from '../../analysis/comparison/past-cases.js';
import { listCategories } from '../../analysis/reports/directory.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import { parse, wholeNumber } from '../../core/input/schema.js';
import type { Session } from './open.js';

/** For `genkit eval:flow --input`: the latest shared cases that have an ending, oldest first. */
export async function* genkitDataset(
  { runtime, flags, scope: { tenantId } }: Session<{ limit?: number }>,
  file: string,
  count: (rows: number) => void,
): AsyncGenerator<string> {
  if (!/\.jsonl?$/.test(file))
    throw new HindsightError('invalid_argument', 'Genkit reads a dataset only from a .json or .jsonl file. Name one.');
  const limit = flags.limit === undefined ? undefined : parse('--limit', wholeNumber(1, 1_000_000), flags.limit);
  const [category, another] = flags.category ? [flags.category] : await listCategories(runtime.store, tenantId);
  if (category === undefined || another !== undefined)
    throw new HindsightError('invalid_argument', 'A dataset holds the cases of one category. Name it with --category.');
  const scope = { tenantId, category };
  const knowsLabels = isDecisionCategory(runtime.category(category));
  const rows: string[] = [];
  for (const listed of (await listPastCases(runtime, scope)).reverse()) {
    if (rows.length === limit) break;
    const past = await readCase(runtime, scope, listed);
    // Without the app's settings, it is left to the evaluator to say which labels are endings.
    const label = knowsLabels ? past?.ending?.label : past?.memory.outcome?.label;
    if (!past || label === undefined) continue;
    const { request, facts, caseId, subjectId, at } = past.options;
    const input = { request, facts, caseId, subjectId, at, hindsight: past.horizon };
    rows.push(JSON.stringify({ testCaseId: caseId ?? past.memory.id, input, reference: { label, category } }));
    count(1);
  }
  rows.reverse();
  yield file.endsWith('.json') ? `[\n${rows.join(',\n')}\n]\n` : rows.map((row) => `${row}\n`).join('');
}
