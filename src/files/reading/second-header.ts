import { readDate } from '../../core/input/dates.js';
import { readNumber } from '../../core/input/numbers.js';
import { readQuantity } from '../../core/input/quantities.js';
import { isDash, isNoNumber } from './missing.js';
import type { TableRecord } from './rows.js';

/** What a case may well hold in a column of numbers. */
const NOT_KNOWN = /^(?:none|unknown|missing|pending|tbd|nil|[^\p{L}\p{N}]+)$/iu;

/**
 * Whether the first row under a header names the columns again: it has a word of its own over every column of numbers,
 * and nothing that the rows below have. One such column is too little, unless the row is `named` as a header.
 */
export function isSecondHeader({ cells }: TableRecord, below: readonly TableRecord[], named: boolean): boolean {
  if (cells.some((cell, index) => cell && (isValue(cell) || below.some((row) => row.cells[index] === cell)))) {
    return false;
  }
  const overNumbers = cells.filter((_, index) => {
    const column = below.flatMap((row) => row.cells[index] || []).filter((cell) => !isPlaceholder(cell));
    return column.length > 0 && column.every(isValue);
  });
  const words = overNumbers.filter(Boolean);
  return words.length >= (named ? 1 : 2) && new Set(words).size === words.length && !words.some(isPlaceholder);
}

function isValue(cell: string): boolean {
  return /^\d+$/.test(cell) || Boolean(readNumber(cell) ?? readQuantity(cell) ?? readDate(cell, false));
}

function isPlaceholder(cell: string): boolean {
  return isDash(cell) || isNoNumber(cell) || NOT_KNOWN.test(cell);
}
