import { decisionOf } from '../../audit/decisions.js';
import type { Link } from '../../core/domain/assessment.js';
import type { Memory, Ruling } from '../../core/domain/memory.js';
import { spacedWords } from '../../core/domain/protected-attributes.js';
import { memoryKey, visibleScopes } from '../../core/domain/scope.js';
import { strictReader } from '../../core/records/pages.js';
import { isLive } from '../../core/records/record.js';
import type { Runtime } from '../../core/runtime.js';
import { memoryOf } from '../../memory/records.js';
import { isOfOthers } from '../checks/adverse-action.js';

const OF_THE_ESTIMATE =
  / (?:probability|probabilities|likelihood|odds|chance of|confidence (?:score|of)|(?:estimated|predicted) (?:\w+ )?(?:risk|default)) |% (?:\w+ )?(?:risk|chance|likely)|risk (?:\w+ ){1,3}[\d.]+ ?%/i;
const OF_A_HISTORY =
  / (?:\d+|others?|another|cases?|history|linked|shared|used|seen|fraud\w*|chargebacks?|defaults?|defaulted|previous\w*|earlier|prior|bad|adverse) /;
/** Such as "L-1042", "case #17" or a UUID. */
const IDS = /\b[A-Z]{1,3}-\d{2,}\b|(?<=\b(?:[Cc]ase|[Rr]un) #?)\S*\d\S*|\b[\da-f]{8}-[\da-f-]{27}\b/g;
/** A word with a capital, inside a sentence or before another such, or an e-mail address. */
const NAMES = /\p{Lu}\p{Ll}+(?= \p{Lu}\p{Ll})|(?<=[\p{Ll},] |\()\p{Lu}\p{Ll}+|\S+@\S+/gu;
const FIGURES = /\d{3,}/g;

/** The memory whose decider first gave these reasons: a rule may repeat those of its run's `previous`. */
export async function authorOf(runtime: Runtime, memory: Memory): Promise<Memory> {
  const seen = new Set<string>();
  let author = memory;
  while (author.decidedBy === 'rule' && !seen.has(author.id)) {
    seen.add(author.id);
    const rule = runtime.category(author.category).rules?.find(({ id }) => id === author.by);
    if (typeof rule?.reason === 'string') break;
    const { previous, hadPrevious } = await shownTo(runtime, author);
    // What it may have repeated is erased.
    if (hadPrevious && !previous) return { ...author, decidedBy: 'model' };
    const isRepeated = ({ reasons = [] }: Partial<Ruling>): boolean =>
      reasons.some((reason) => author.reasons?.includes(reason));
    // A person may have replaced it since.
    const ruling = previous && [...(previous.overruled ?? []), previous].findLast(isRepeated);
    if (!ruling) break;
    author = { ...previous, reasons: ruling.reasons, decidedBy: ruling.decidedBy };
  }
  return author;
}

/**
 * The final reasons that the applicant may read. A rule's are the lender's own words, and the estimate's name only the
 * case's own facts. A model or a person may quote what they were shown, so such a reason is left out whole.
 */
export async function usableReasons(runtime: Runtime, memory: Memory, author: Memory): Promise<string[]> {
  const reasons = [...new Set(memory.reasons?.map((reason) => reason.trim()).filter(Boolean))];
  if (author.decidedBy === 'rule' || author.decidedBy === 'estimate' || reasons.length === 0) return reasons;
  const { others: shown, links, isWhole } = await shownTo(runtime, author);
  const others = [author, ...shown];
  const [own, theirs] = [plain(contentOf(memory)), plain(others.map(contentOf).join(' '))];
  const theirNames = others.flatMap((other) => contentOf(other).match(NAMES) ?? []).map(plain);
  const staff = [...(author.overruled ?? []), ...others].flatMap(
    ({ decidedBy, by }) => (decidedBy === 'person' && by) || [],
  );
  // A short number is as likely to be a count as an id.
  const names = [...others.flatMap(idsOf).filter((id) => !/^\d{1,2}$/.test(id)), ...staff].map(plain);
  const isOfLink = (words: string): boolean =>
    links.some(
      ({ fact, value, total }) =>
        total > 0 && [fact, value].some((name) => words.includes(plain(name))) && OF_A_HISTORY.test(words),
    );
  return reasons.filter((reason) => {
    const words = plain(reason);
    const found = (pattern: RegExp): string[] => (withoutSeparators(reason).match(pattern) ?? []).map(plain);
    const foreign = [
      ...names.filter((name) => words.includes(name)),
      ...found(IDS),
      ...found(FIGURES).filter((figure) => theirs.includes(figure)),
      ...found(NAMES).filter((name) => !isWhole || theirNames.includes(name)),
    ];
    const isInternal =
      isOfOthers(reason) || isOfLink(words) || OF_THE_ESTIMATE.test(` ${reason} `) || OF_THE_ESTIMATE.test(words);
    return !isInternal && foreign.every((part) => own.includes(part));
  });
}

/** The memories and the links that the run was given. Once one of them is erased, any name may be from it. */
async function shownTo(
  runtime: Runtime,
  memory: Memory,
): Promise<{ others: Memory[]; previous?: Memory; hadPrevious?: boolean; links: Link[]; isWhole: boolean }> {
  const store = strictReader(runtime.store);
  const [record] = await store.get([memoryKey(memory, memory.id)]);
  const [entry] = record?.audit === undefined ? [] : await store.get([record.audit]);
  if (!isLive(entry)) return { others: [], links: [], isWhole: true };
  const { recalled, previous, learned } = decisionOf(entry);
  const ids = [...recalled.map(({ id }) => id), ...(previous === undefined ? [] : [previous])];
  const records = await store.get(visibleScopes(memory).flatMap((scope) => ids.map((id) => memoryKey(scope, id))));
  const others = records.filter(isLive).map((each) => memoryOf(each));
  const isWhole = ids.every((id) => others.some((other) => other.id === id));
  const links = (learned?.links ?? []) as Link[];
  return {
    others,
    links,
    isWhole,
    hadPrevious: previous !== undefined,
    previous: others.find(({ id }) => id === previous),
  };
}

function idsOf({ id, caseId, subjectId, userId }: Memory): string[] {
  return [id, caseId ?? [], subjectId ?? [], userId ?? []].flat();
}

/** A note with no facts is the lender's guidance, such as a limit, which a reason may well repeat. */
function contentOf(memory: Memory): string {
  const { request, text, facts, subjectId } = memory;
  const said = request ?? (facts || subjectId ? text : '');
  return [...idsOf(memory), said, ...Object.entries(facts ?? {}).flat(2)].join(', ');
}

function withoutSeparators(text: string): string {
  return text.replace(/(?<=\d),(?=\d{3})/g, '');
}

function plain(text: string): string {
  return spacedWords(withoutSeparators(text));
}
