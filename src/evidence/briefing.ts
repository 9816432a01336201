import type { Memory } from '../core/domain/memory.js';
import { memoryKey, ownersOf } from '../core/domain/scope.js';
import { CONTEXT_TOKENS, estimateTokens, LABEL_TOKENS, quotation } from '../core/input/quotation.js';
import type { Quote } from '../core/records/record.js';

/** The sections with a `share` leave this many tokens for the one without. */
const RESERVED_TOKENS = 95;
/** Labels past this many are counted and not named. */
export const MOST_LABELS = 4;
const OPENING = '<hindsight>\n';
const CLOSING = '</hindsight>';

/** A piece of a context. The pieces, joined, are exactly what the executor was given. */
export interface Segment extends Quote {
  text: string;
}

/** Writes lines within a budget. `covered` has the memories that other sections have shown. */
export type Lines = (tokens: number, covered?: readonly Memory[]) => Segment[];

/** One source's part of a context. Its lines are already escaped, and one that quotes people has them as its owners. */
export interface Section {
  heading?: string;
  /** The most of the budget that its lines may take, of what earlier ones have left. The one section without a share gets all that is left. */
  share?: number;
  isEmpty?: boolean;
  /** The memories that it shows, which the section without a share then leaves out. */
  covers?: readonly Memory[];
  lines: Lines;
}

/** The sections as one context within a budget. Empty when there is nothing to say. */
export function brief(sections: readonly Section[], tokens = CONTEXT_TOKENS): Segment[] {
  const written = ({ heading = '', lines }: Section, room: number, covered?: readonly Memory[]): Segment[] => {
    const body = lines(room - estimateTokens(heading), covered);
    return heading && body.length > 0 ? [unquoted(heading), ...body] : body;
  };
  const reserved = sections.some(({ share, isEmpty }) => !share && !isEmpty) ? RESERVED_TOKENS : 0;
  let left = tokens - estimateTokens(OPENING + CLOSING);
  const shares = sections.map((section) => {
    if (!section.share) return [];
    const own = written(
      section,
      Math.min(tokens * section.share + estimateTokens(section.heading ?? ''), left - reserved),
    );
    left -= estimateTokens(textOf(own));
    return own;
  });
  const covered = sections.flatMap(({ covers = [] }, i) =>
    covers.filter(({ id }) => shares[i]?.some(({ source }) => source === id)),
  );
  const segments = sections.flatMap((section, i) =>
    section.share ? (shares[i] ?? []) : written(section, left, covered),
  );
  return segments.length === 0 ? [] : [unquoted(OPENING), ...segments, unquoted(CLOSING)];
}

/** A segment of the package's own words, which has no owners to erase. */
function unquoted(text: string): Segment {
  return { text, owners: [] };
}

/** The first wording that fits, or nothing. */
export function firstThatFits(wordings: readonly string[]): Lines {
  return (tokens: number): Segment[] => {
    const text = wordings.find((each) => estimateTokens(each) <= tokens);
    return text ? [unquoted(text)] : [];
  };
}

export function quoting(memory: Memory, text: string): Segment {
  const owners = ownersOf(memory);
  const quote = { text, source: memory.id, owners, at: new Date(memory.at).getTime() };
  return owners.length === 0 ? quote : Object.assign(quote, { of: [memoryKey(memory, memory.id)] });
}

/** One line for each of the first memories that can get `leastTokens`. Each gets an equal part of what is left. */
export function linePerMemory(
  memories: readonly Memory[],
  leastTokens: number,
  writeHead: (memory: Memory, place: number) => string,
  writeBody: (memory: Memory, tokens: number) => string,
): Lines {
  return (tokens: number): Segment[] => {
    let room = tokens;
    return memories.slice(0, Math.max(0, Math.floor(tokens / leastTokens))).map((memory, i, shown) => {
      const head = writeHead(memory, i + 1);
      const text = `${head}${writeBody(memory, room / (shown.length - i) - estimateTokens(`${head}\n`))}\n`;
      room -= estimateTokens(text);
      return quoting(memory, text);
    });
  };
}

export function textOf(segments: readonly Segment[]): string {
  return segments.map(({ text }) => text).join('');
}

export function percent(share: number): string {
  return `${Number((100 * share).toPrecision(2))}%`;
}

export function namedLabels(labels: readonly string[]): string {
  return labels
    .slice(0, MOST_LABELS)
    .map((label) => quotation(label, LABEL_TOKENS))
    .join(' or ');
}
