import { firstDecision } from '../../core/domain/decision.js';
import { type DecidedBy, type Facts, hasFacts, type Memory, NO_TEXT, type Trust } from '../../core/domain/memory.js';
import { estimateTokens, LABEL_TOKENS, quotation } from '../../core/input/quotation.js';
import type { Weights } from '../../core/ports/search.js';
import { formatListing, listDifferences, topDifferences } from './differences.js';
import { freshText } from './repetition.js';

const SOURCES: Record<Trust, string> = { model: 'a model said', person: 'a person said', confirmed: 'confirmed' };
const DECIDERS: Record<DecidedBy, string> = {
  rule: 'a rule',
  estimate: 'the estimate',
  model: 'a model',
  person: 'a person',
};
const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** A case that was stored with its outcome, at nearly one moment, has the date of its import and not its own. */
const ONE_IMPORT_MS = 5000;

/** What the rest of the context shows, so that a line need not repeat it. */
export interface LineOptions {
  freeText?: boolean;
  /** The case that is being decided, and when. */
  request?: string;
  facts?: Facts;
  now?: number;
  weights?: Weights;
  /** Whether only the few most important differences are named. */
  isShort?: boolean;
  /** Whether to hide a past case's fact, as uninformative or as another person's identifier. */
  hides?(name: string, memory: Memory): boolean;
  /** The memories that are shown with it. */
  others?: readonly Memory[];
}

interface LineField {
  name: string;
  length: number;
  write(tokens: number): string;
}

/** One memory as a line of about `tokens` at most. */
export function precedentLine(memory: Memory, tokens: number, options: LineOptions = {}): string {
  const { freeText = true, facts, request } = options;
  const { decision, decidedBy, confidenceScore } = memory;
  const first = firstDecision(memory);
  // The confidence and the response belong to the first decision.
  const whose = memory.overruled ? 'its ' : '';
  const head = [dateWords(memory, options.others, options.now), sourceWords(memory)].filter(Boolean).join(', ');
  const final = decision !== undefined && `decision: ${quotation(decision, LABEL_TOKENS)}`;
  const verdict = [
    memory.overruled &&
      `${memory.request === undefined ? 'the record' : DECIDERS[first.decidedBy]} had said: ${first.decision === undefined ? 'no decision' : quotation(first.decision, LABEL_TOKENS)}`,
    typeof confidenceScore === 'number' && `${whose}confidence: ${confidenceScore.toFixed(2)}`,
  ];
  const ending = endingWords(memory, freeText);
  const all = listDifferences(memory.facts, facts, options.weights);
  const visible = { ...all, pairs: all.pairs.filter(([name]) => !options.hides?.(name, memory)) };
  const listing = options.isShort ? topDifferences(visible) : visible;
  const unnamed = listing.omitted ? 'differs in its times' : 'no telling difference';
  const same =
    listing.name === 'differs' && listing.pairs.length === 0 && (all.pairs.length === 0 ? 'same facts' : unnamed);
  const { said, response } = freeText
    ? freshText({ ...memory, decision: first.decision }, hasFacts(facts) ? request : undefined)
    : {};

  const quoted = (name: string, text = ''): LineField => ({
    name,
    length: text.length,
    write: (room) => quotation(text, room),
  });
  const fields = [
    quoted(memory.request === undefined ? 'note' : 'request', said),
    {
      name: listing.name,
      length: listing.pairs.join().length,
      write: (room: number): string => formatListing(listing, room),
    },
    quoted('their reasons', freeText && decidedBy === 'person' ? memory.reasons?.join('; ') : undefined),
    quoted(`${whose}response`, first.decidedBy === 'model' ? response : undefined),
  ];
  const [text, known, reasons, answer] = fitted(
    fields,
    tokens - estimateTokens(joined([head, same, final, ...verdict, ending])),
  );
  return joined([head, text, same || known, final, reasons, ...verdict, answer, ending]);
}

function isUndated({ undated, text, request, facts, at, outcome }: Memory): boolean {
  const gap = outcome && Math.abs(new Date(outcome.at).getTime() - new Date(at).getTime());
  const isRecord = text === NO_TEXT || (request === undefined && hasFacts(facts));
  return undated ?? (isRecord && gap !== undefined && gap < ONE_IMPORT_MS);
}

/** A memory's date, with its time in UTC where it is within an hour of `now` or of another. None for an undated import. */
function dateWords(memory: Memory, others: readonly Memory[] = [], now?: number): string | undefined {
  if (isUndated(memory)) return undefined;
  const time = new Date(memory.at);
  const gaps = others
    .filter((other) => other !== memory && !isUndated(other))
    .map(({ at }) => Math.abs(new Date(at).getTime() - time.getTime()))
    .filter((gap) => gap > 0);
  const nearest = Math.min(...gaps);
  const isRecent = now !== undefined && Math.abs(now - time.getTime()) < HOUR_MS;
  const length = nearest < MINUTE_MS ? 19 : nearest < HOUR_MS || isRecent ? 16 : 10;
  return time.toISOString().slice(0, length).replace('T', ' ');
}

/** Says who decided or wrote a memory. Undefined for a plain record of a case. */
function sourceWords({ trust, request, outcome, facts, decidedBy = 'model' }: Memory): string | undefined {
  if (decidedBy !== 'model') {
    const decided = `${DECIDERS[decidedBy]} decided`;
    return outcome?.correct === false ? `WARNING, not an example: ${decided} this, and it proved wrong` : decided;
  }
  if (outcome?.correct === false)
    return `WARNING, not an example: ${trust === 'model' ? 'a model' : 'a person'} said this, and it proved wrong`;
  if (trust === 'confirmed' && request !== undefined) return 'a model said, and the outcome confirmed';
  return trust === 'person' && hasFacts(facts) ? undefined : (SOURCES[trust] ?? SOURCES.person);
}

function endingWords({ outcome }: Memory, freeText: boolean): string {
  const { label, reason, presumed } = outcome ?? {};
  return joined([
    label !== undefined && `outcome: ${quotation(label, LABEL_TOKENS)}${presumed ? ' (no news in time)' : ''}`,
    freeText && reason && `because: ${quotation(reason, LABEL_TOKENS * 2)}`,
  ]);
}

function joined(parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' | ');
}

/** Shares the room among the fields: the short ones are whole, and the long ones split what is left. */
function fitted(fields: LineField[], tokens: number): (string | undefined)[] {
  const present = fields.filter(({ length }) => length > 0).sort((a, b) => a.length - b.length);
  const shown = new Map<string, string>();
  let room = tokens;
  present.forEach(({ name, write }, i) => {
    const share = room / (present.length - i) - estimateTokens(` | ${name}: `);
    if (share < 4) return;
    const field = `${name}: ${write(share)}`;
    shown.set(name, field);
    room -= estimateTokens(` | ${field}`);
  });
  return fields.map(({ name }) => shown.get(name));
}
