import { quotation } from '../../core/input/quotation.js';
import type { Tally } from '../../core/ports/search.js';
import { digest } from '../../core/records/digest.js';
import type { Category } from '../../core/runtime.js';
import { counter, LEAST_WRONG_PATTERN, whenWrong } from './counters.js';
import { IMPROVEMENTS } from './improvements.js';
import type { Ledger } from './ledger.js';
import type { Verdict } from './verdicts.js';

const LEAST_WRONG = { decision: 2, pattern: LEAST_WRONG_PATTERN };
/** Only so many of each kind are looked into, those with the surest share of errors first. */
const MOST_EXAMINED = 6;
/** A fact makes a lesson when its errors are this many standard deviations above its decision's. */
const SURE = 2;
const NAME_TOKENS = 20;
const REASON_TOKENS = 40;

/** A lesson that the ledger's sums give rise to, before its record of use and any person's say. */
export interface Finding {
  id: string;
  source: 'reflection' | 'outcomes' | 'person';
  text: string;
  /** A sentence that quotes the reason given for one outcome. */
  why?: string;
  tally: Tally;
  /** The lesson is shown only to cases with this fact. */
  when?: [name: string, value: string | boolean];
  /** How often the decision that it warns of has been right: the mark that it has to beat. */
  accuracy?: number;
  /** The people whose words or facts the text has. */
  owners: string[];
  /** The ledger's entry that those come from. */
  of?: string[];
}

function shareWrong({ right, wrong }: { right: number; wrong: number }): number {
  return wrong / (right + wrong);
}

export function reflectionFindings(ledger: Ledger, policyVersion: string | undefined): Finding[] {
  return Object.entries(IMPROVEMENTS)
    .map(
      ([id, text]): Finding => ({
        id,
        source: 'reflection',
        text,
        tally: ledger.of(counter('issue', policyVersion, id)),
        owners: [],
      }),
    )
    .filter(({ tally }) => tally.sum > 0);
}

export async function outcomeFindings(
  ledger: Ledger,
  policyVersion: string | undefined,
  category: Category,
): Promise<Finding[]> {
  const [decisions, patterns] = await Promise.all([
    examined(ledger, 'decision', policyVersion),
    examined(ledger, 'pattern', policyVersion),
  ]);
  const findings: Finding[] = [];
  for (const { tally, verdict, owners, key } of [...patterns, ...decisions]) {
    const { decision = '', reason } = verdict;
    const score = ledger.score(tally.feature - 1);
    const cases = score.right + score.wrong;
    const when = verdict.patterns?.find(
      (pattern) => counter('pattern', policyVersion, decision, ...pattern) === tally.feature - 1,
    );
    const usual = shareWrong(ledger.score(counter('decision', policyVersion, decision)));
    const stands = (shareWrong(score) - usual) * Math.sqrt(cases / (usual * (1 - usual))) >= SURE;
    if (when && !(stands && category.allows(when[0]))) continue;
    const where = when ? ` where ${quotation(when.join('='), NAME_TOKENS)}` : '';
    const why =
      reason && category.freeText !== false ? ` The latest reason given: ${quotation(reason, REASON_TOKENS)}.` : '';
    findings.push({
      id: `wrong-${digest(decision, when?.join('=')).slice(0, 8)}`,
      source: 'outcomes',
      text: `Deciding ${quotation(decision, NAME_TOKENS)}${where} proved wrong in ${score.wrong} of ${cases} judged cases.`,
      why,
      tally,
      when,
      accuracy: 1 - shareWrong(score),
      ...(when || why ? { owners, of: [key] } : { owners: [] }),
    });
  }
  if (decisions.length > 0) return findings;
  // Private runs, and runs with no decision, give the ledger nothing but counts.
  const all = counter('verdict', policyVersion);
  const { right, wrong } = ledger.score(all);
  if (wrong < LEAST_WRONG.decision) return findings;
  const text = `Answers proved wrong in ${wrong} of ${right + wrong} judged cases. Check the facts before you commit.`;
  return [...findings, { id: 'wrong', source: 'outcomes', text, tally: ledger.of(whenWrong(all)), owners: [] }];
}

async function examined(
  ledger: Ledger,
  kind: keyof typeof LEAST_WRONG,
  policyVersion: string | undefined,
): Promise<{ tally: Tally; verdict: Verdict; owners: string[]; key: string }[]> {
  const sureness = ({ feature, sum }: Tally): number => sum / (sum + ledger.of(feature - 1).sum + 10);
  const repeated = ledger
    .in(kind, policyVersion)
    .filter(({ feature, sum }) => feature === whenWrong(feature) && sum >= LEAST_WRONG[kind])
    .sort((a, b) => sureness(b) - sureness(a) || a.feature - b.feature)
    .slice(0, MOST_EXAMINED);
  const found = await Promise.all(repeated.map((tally) => ledger.entries<Verdict>(tally)));
  return repeated.flatMap((tally, i) => {
    const entries = (found[i] ?? []).filter(({ body }) => body.policyVersion === policyVersion);
    const inForce = entries.find((entry) => ledger.stands(entry));
    const entry = inForce ?? entries[0];
    return entry
      ? { tally, verdict: { ...entry.body, reason: inForce?.body.reason }, owners: entry.owners, key: entry.key }
      : [];
  });
}
