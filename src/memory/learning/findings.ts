import { quotation } from '../../core/input/quotation.js';
import { digest } from '../../core/records/digest.js';
import type { Counter } from './counters.js';
import { IMPROVEMENTS } from './improvements.js';
import type { Ledger, LedgerEntry, Score } from './ledger.js';

const LEAST_WRONG = { decision: 2, pattern: 3 };
/** Candidates come from this many of the latest wrong verdicts, set against as many of the latest verdicts of any kind. */
const SAMPLE = 250;
/** Of each kind, this many candidates are counted over all history, and half as many may become lessons. */
const MOST_COUNTED = 12;
/** A fact makes a lesson when its errors are this many standard deviations above its decision's. */
const SURE = 2;
const NAME_TOKENS = 20;
const REASON_TOKENS = 40;
const EVIDENCE_IDS = 3;

/** A lesson derived from the ledger's counts, before its usage record and any person's edit are applied. */
export interface Finding {
  id: string;
  source: 'reflection' | 'outcomes' | 'person';
  text: string;
  /** A sentence that quotes the reason given for one outcome. */
  why?: string;
  /** The counter of the runs that gave rise to it. */
  counter?: Counter;
  /** How many those are, and the ids of the latest that are not private. */
  evidence: { count: number; ids: string[] };
  /** When its latest evidence became known. */
  at: number;
  /** The lesson is shown only to cases with this fact. */
  when?: [name: string, value: string | boolean];
  /** The accuracy of the decision that it warns of: the baseline that it has to beat. */
  accuracy?: number;
  /** The people whose words or facts the text has. */
  owners: string[];
  /** The ledger's entry that those come from. */
  of?: string[];
}

/** A decision, or a decision on cases with one fact. */
interface LessonCandidate extends Score, Pick<Finding, 'when'> {
  counter: Counter;
  decision: string;
}

function shareWrong({ right, wrong }: Score): number {
  return wrong / (right + wrong);
}

/** The highest share of errors first, where few verdicts count for less. */
function worstFirst(a: Score, b: Score): number {
  return b.wrong / (b.wrong + b.right + 10) - a.wrong / (a.wrong + a.right + 10);
}

function evidenceFrom(
  counter: Counter,
  count: number,
  latest: LedgerEntry[],
): Pick<Finding, 'counter' | 'evidence' | 'at'> {
  const ids = latest.slice(0, EVIDENCE_IDS).flatMap(({ body }) => body.id ?? []);
  return { counter, evidence: { count, ids }, at: latest[0]?.at ?? 0 };
}

export async function reflectionFindings(ledger: Ledger, policyVersion: string | undefined): Promise<Finding[]> {
  const findings = Object.entries(IMPROVEMENTS).map(async ([id, text]): Promise<Finding[]> => {
    const counter: Counter = ['issue', policyVersion, id];
    const count = await ledger.count(counter);
    if (count === 0) return [];
    const latest = await ledger.latest(counter, EVIDENCE_IDS);
    return [{ id, source: 'reflection', text, ...evidenceFrom(counter, count, latest), owners: [] }];
  });
  return (await Promise.all(findings)).flat();
}

/** `all` is the score of every verdict under the policy. */
export async function outcomeFindings(
  ledger: Ledger,
  policyVersion: string | undefined,
  all: Score,
): Promise<Finding[]> {
  if (all.wrong < LEAST_WRONG.decision) return [];
  const counter: Counter = ['verdict', policyVersion];
  const [wrong, recent] = await Promise.all([ledger.latest(counter, SAMPLE, 'wrong'), ledger.latest(counter, SAMPLE)]);
  const candidates = candidatesFrom(wrong, recent);
  const [patterns, decisions] = await Promise.all([
    worst(ledger, candidates, 'pattern'),
    worst(ledger, candidates, 'decision'),
  ]);
  const standOut = patterns.filter((pattern) => {
    const usual = shareWrong(decisions.find(({ decision }) => decision === pattern.decision) ?? pattern);
    return (shareWrong(pattern) - usual) * Math.sqrt((pattern.right + pattern.wrong) / (usual * (1 - usual))) >= SURE;
  });
  const chosen = [standOut, decisions].flatMap((kind) => kind.slice(0, MOST_COUNTED / 2));
  if (chosen.length > 0) return Promise.all(chosen.map((candidate) => warning(ledger, candidate)));
  // Private runs, and runs with no decision, give the ledger nothing but counts.
  const text = `Answers proved wrong in ${all.wrong} of ${all.right + all.wrong} judged cases. Check the facts before you commit.`;
  return [{ id: 'wrong', source: 'outcomes', text, ...evidenceFrom(counter, all.wrong, wrong), owners: [] }];
}

/** The decisions and facts of the wrong verdicts, worst first, with their scores among these entries alone. */
function candidatesFrom(wrong: readonly LedgerEntry[], recent: readonly LedgerEntry[]): LessonCandidate[] {
  const candidates = new Map<string, LessonCandidate>();
  const wrongMemories = new Set(wrong.map(({ body }) => body.memory));
  for (const { body } of [...wrong, ...recent.filter((entry) => !wrongMemories.has(entry.body.memory))]) {
    const { policyVersion, decision, patterns = [] } = body;
    if (decision === undefined) continue;
    for (const when of [undefined, ...patterns]) {
      const counter: Counter = [when ? 'pattern' : 'decision', policyVersion, decision, ...(when ?? [])];
      const name = JSON.stringify(counter);
      const candidate = candidates.get(name) ?? { counter, decision, when, right: 0, wrong: 0 };
      candidate[wrongMemories.has(body.memory) ? 'wrong' : 'right']++;
      if (candidate.wrong > 0) candidates.set(name, candidate);
    }
  }
  return [...candidates.values()].sort(worstFirst);
}

/** The first candidates of one kind, with their exact scores. */
async function worst(
  ledger: Ledger,
  candidates: LessonCandidate[],
  kind: keyof typeof LEAST_WRONG,
): Promise<LessonCandidate[]> {
  const counted = candidates
    .filter(({ counter, when, wrong }) => counter[0] === kind && (!when || wrong >= LEAST_WRONG.pattern))
    .slice(0, MOST_COUNTED)
    .map(async (candidate) => ({ ...candidate, ...(await ledger.score(candidate.counter)) }));
  return (await Promise.all(counted)).filter(({ wrong }) => wrong >= LEAST_WRONG[kind]).sort(worstFirst);
}

async function warning(ledger: Ledger, { counter, decision, when, right, wrong }: LessonCandidate): Promise<Finding> {
  const latest = await ledger.latest(counter, EVIDENCE_IDS, 'wrong');
  const [last] = latest;
  const where = when ? ` where ${quotation(when.join('='), NAME_TOKENS)}` : '';
  const why = last?.body.reason ? ` The latest reason given: ${quotation(last.body.reason, REASON_TOKENS)}.` : '';
  return {
    id: `wrong-${digest(decision, when?.join('=')).slice(0, 8)}`,
    source: 'outcomes',
    text: `Deciding ${quotation(decision, NAME_TOKENS)}${where} proved wrong in ${wrong} of ${right + wrong} judged cases.`,
    why,
    ...evidenceFrom(counter, wrong, latest),
    when,
    accuracy: 1 - shareWrong({ right, wrong }),
    ...(last && (when || why) ? { owners: last.owners, of: [last.key] } : { owners: [] }),
  };
}
