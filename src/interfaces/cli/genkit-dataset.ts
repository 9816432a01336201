import { listCases, readCase } from '../../analysis/comparison/past-cases.js';
import { listCategories } from '../../analysis/reports/directory.js';
import { type CheckedScope, checkScope, checkTenant } from '../../core/domain/scope.js';
import { isDecisionCategory } from '../../core/domain/vocabulary.js';
import { HindsightError } from '../../core/errors.js';
import { optional, wholeNumber } from '../../core/input/arguments.js';
import type { Runtime } from '../../core/runtime.js';

export interface DatasetFlags {
  tenant?: string;
  category?: string;
  limit?: number;
}

async function scopeOf({ store }: Runtime, { tenant, category }: DatasetFlags): Promise<CheckedScope> {
  const tenantId = checkTenant(tenant);
  const [only, ...others] = category === undefined ? await listCategories(store, tenantId) : [category];
  if (only !== undefined && others.length === 0) return checkScope({ tenantId, category: only });
  throw new HindsightError('invalid_argument', 'A dataset holds the cases of one category. Name it with --category.');
}

/** For `genkit eval:flow --input`: the latest shared cases that have an ending, oldest first. */
export async function* genkitDataset(
  runtime: Runtime,
  file: string,
  flags: DatasetFlags,
  count: (rows: number) => void,
): AsyncGenerator<string> {
  if (!/\.jsonl?$/.test(file))
    throw new HindsightError('invalid_argument', 'Genkit reads a dataset only from a .json or .jsonl file. Name one.');
  const limit = optional('--limit', flags.limit, wholeNumber(1, 1_000_000));
  const scope = await scopeOf(runtime, flags);
  const { category } = scope;
  const knowsLabels = isDecisionCategory(runtime.category(category));
  const rows: string[] = [];
  for (const listed of (await listCases(runtime, scope)).reverse()) {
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
