import { ERASED } from '../../audit/decisions.js';
import type { Explanation } from '../../audit/explain.js';
import { checkRuns } from '../../audit/memory-check.js';
import type { Risk } from '../../core/domain/assessment.js';
import { isIdentifier } from '../../core/domain/identifiers.js';
import type { Memory } from '../../core/domain/memory.js';
import { memoryKey, visibleScopes } from '../../core/domain/scope.js';
import { factKey } from '../../core/input/facts.js';
import { LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import { strictReader } from '../../core/records/pages.js';
import { isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { listDifferences } from '../../evidence/precedents/differences.js';
import { memoryOf, reportedOutcomes } from '../../memory/records.js';

/** A field of a precedent's line. Quoted text is taken whole, so nothing in it can pass for another field. */
const FIELD = /(?:[|.*] (\w+): )?("(?:[^"\\]|\\.)*")( and \d+ more| \(no news in time\))?|[|.*] (same facts)/g;

type ParsedField = { text: string; tail?: string };

/** A precedent as a run recalled it, beside what the store has today. */
export type Precedent = Explanation['memories'][number] & {
  today?: Memory;
  /** Why there is no `today`. No erasure accounts for one that is `missing`. */
  absent?: 'erased' | 'missing';
  /** Where today's contradicts its line, or its own `sealed record`, with no later entry to account for that. */
  altered: ('facts' | 'decision' | 'outcome' | 'sealed record')[];
  /** What has happened to it since, in the ordinary way. */
  later: ('ended' | 'corrected' | 'overruled')[];
};

function parseLine(line: string): Map<string | undefined, ParsedField> {
  return new Map(
    [...line.matchAll(FIELD)].map(([, name, quoted = '""', tail, same]) => [
      name ?? same,
      { text: JSON.parse(quoted), tail },
    ]),
  );
}

function asQuoted(text: string | undefined, tokens = Number.MAX_SAFE_INTEGER): string | undefined {
  return text === undefined ? text : JSON.parse(quotation(text, tokens));
}

function factsAgree(fields: Map<string | undefined, ParsedField>, { facts = {} }: Memory, run: Explanation): boolean {
  const listed = fields.get('differs') ?? fields.get('facts') ?? fields.get('same facts');
  if (!listed) return true;
  const { pairs } = listDifferences(facts, run.facts);
  const all = [...listDifferences(facts).pairs, ...pairs];
  const today = `; ${asQuoted(all.map((pair) => pair.join('=')).join('; '))}; `;
  const stands = (pair: string): boolean => today.includes(`; ${pair.endsWith('…') ? pair.slice(0, -1) : `${pair}; `}`);
  if (!listed.text.split('; ').filter(Boolean).every(stands)) return false;
  // A line omits identifiers, what did not fit, and what the estimate left out.
  const leftOut = (run.learned?.risk as Risk | undefined)?.leftOut ?? [];
  const isSilent = (name: string): boolean =>
    leftOut.some(({ fact }) => factKey(fact) === factKey(name)) ||
    isIdentifier(name, facts[name] ?? run.facts?.[name] ?? null);
  return (
    listed.tail !== undefined ||
    pairs.every(([name]) => isSilent(name) || `; ${listed.text}`.includes(`; ${asQuoted(name)}=`))
  );
}

function changesSince(
  line: string,
  today: Memory,
  labels: (string | undefined)[],
  run: Explanation,
): Pick<Precedent, 'altered' | 'later'> {
  const fields = parseLine(line);
  const [altered, later]: [Precedent['altered'], Precedent['later']] = [[], []];
  const says = (name: string, label?: string): boolean => fields.get(name)?.text === asQuoted(label, LABEL_TOKENS);
  if (!factsAgree(fields, today, run)) altered.push('facts');
  if (!says('decision', today.decision)) {
    if (today.overruled?.some(({ decision }) => says('decision', decision))) later.push('overruled');
    else altered.push('decision');
  }
  const isOpenThen = !fields.has('outcome') || fields.get('outcome')?.tail !== undefined;
  if (isOpenThen && today.outcome?.label !== undefined) later.push('ended');
  if (!isOpenThen && !says('outcome', today.outcome?.label)) {
    if (labels.some((label) => says('outcome', label))) later.push('corrected');
    else altered.push('outcome');
  }
  return { altered, later };
}

/**
 * Checks each precedent against its line in the run's sealed context, since an imported case has no seal of its own.
 */
export async function comparePrecedents(runtime: Runtime, run: Explanation): Promise<Precedent[]> {
  const [store, scopes] = [strictReader(runtime.store), visibleScopes(run)];
  const records = await store.get(run.memories.flatMap(({ id }) => scopes.map((scope) => memoryKey(scope, id))));
  const problems = await checkRuns(store, records);
  return run.memories.map((recalled, i): Precedent => {
    const found = records.slice(i * scopes.length, (i + 1) * scopes.length);
    const record = found.find(isLive);
    const isErased = recalled.id === ERASED || found.some(Boolean);
    if (!record) return { ...recalled, absent: isErased ? 'erased' : 'missing', altered: [], later: [] };
    const today = memoryOf(record);
    const labels = reportedOutcomes(today, record.events ?? []).map(({ label }) => label);
    // Precedents are numbered, and a subject's cases starred. A pinned note or a turn is worded otherwise.
    const { altered = [], later = [] } = /^(?:\d+\.|\*) /.test(recalled.text ?? '')
      ? changesSince(recalled.text ?? '', today, labels, run)
      : {};
    return { ...recalled, today, altered: problems.has(record.key) ? [...altered, 'sealed record'] : altered, later };
  });
}
