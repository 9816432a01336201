import { type DateOrder, readDate } from './dates.js';
import { isNoNumber } from './missing.js';
import { DECIMALS, type Decimal, isIdentifier, type NumberReadings, readNumber } from './numbers.js';
import { type Field, KNOWN_COLUMNS, MAX_COLUMNS, quoted } from './rows.js';

type Style = Decimal | DateOrder;
type Column = {
  styles: Set<Style>;
  numbers?: boolean;
  identifiers?: boolean;
  currency?: string;
  mixedCurrencies?: boolean;
};
/** No value means that the cell only says that its value is missing. */
export type Reading = { value?: Field[1] } | { problem: string };

const ORDERS = ['dmy', 'mdy'] as const;

/**
 * How one file writes its numbers and dates, learnt from the cells that can be read in one way only. Import knows the
 * rows that release 0.1.0 stored by this reading, so a new spelling belongs in `Refinements`.
 */
export class Conventions {
  readonly #columns = new Map<string, Column>();
  readonly #styles = new Set<Style>();
  readonly #hints = new Set<Style>();
  readonly #given: Set<Style>;

  constructor(...given: (Style | undefined)[]) {
    this.#given = new Set(given.filter((style) => style !== undefined));
  }

  learn([name, cell]: Field): void {
    if (isLabel(name)) return;
    const column: Column = this.#columns.get(name) ?? { styles: new Set() };
    // JSON Lines can bring new names in every row, and memory has to stay level.
    if (this.#columns.size < MAX_COLUMNS) this.#columns.set(name, column);
    column.numbers ||= typeof cell === 'number';
    if (typeof cell !== 'string') return;
    column.identifiers ||= isIdentifier(cell);
    const number = name === 'at' ? undefined : readNumber(cell);
    if (number) column.numbers = true;
    if (number?.hint) this.#hints.add(number.hint);
    if (number?.currency) {
      column.currency ??= number.currency;
      column.mixedCurrencies ||= column.currency !== number.currency;
    }
    const style = number ? onlyStyle(number, DECIMALS) : onlyStyle(readDate(cell, name === 'at') ?? {}, ORDERS);
    if (style) {
      column.styles.add(style);
      this.#styles.add(style);
    }
  }

  read([name, cell]: Field): Reading {
    if (typeof cell === 'number' && !Number.isFinite(cell)) return { problem: `${name} is too large for a number.` };
    if (Array.isArray(cell) && KNOWN_COLUMNS.has(name)) return { problem: `${name} is a list. Give it one value.` };
    if (name === 'at') return this.#date(name, String(cell));
    if (isLabel(name)) return { value: typeof cell === 'object' ? cell : String(cell) };
    if (typeof cell !== 'string') return { value: cell };
    if (/^(?:true|false)$/i.test(cell)) return { value: cell.length === 4 };
    const number = readNumber(cell);
    const column = this.#columns.get(name);
    if (!number) return column?.numbers && isNoNumber(cell) ? {} : this.#date(name, cell);
    if (number.currency ? column?.mixedCurrencies : column?.identifiers && /^\d+$/.test(cell)) return { value: cell };
    return this.#settle(name, cell, number, DECIMALS, '--decimal');
  }

  hasCurrency(name: string): boolean {
    return this.#columns.get(name)?.currency !== undefined;
  }

  /** Settles a number with the marks that further cells of its column, and of the file, have shown. */
  settleNumber(
    name: string,
    cell: string,
    number: NumberReadings,
    inColumn: Set<Decimal>,
    inFile: Set<Decimal>,
  ): Reading {
    const column = new Set([...(this.#columns.get(name)?.styles ?? []), ...inColumn]);
    return this.#settle(name, cell, number, DECIMALS, '--decimal', [column, new Set([...this.#styles, ...inFile])]);
  }

  #date(name: string, cell: string): Reading {
    const date = readDate(cell, name === 'at');
    if (date) return this.#settle(name, cell, date, ORDERS, '--date-order');
    if (name !== 'at') return { value: cell };
    const problem = /^\d{5}(?:[.,]\d+)?$/.test(cell) ? "looks like a spreadsheet's day number" : 'is not a date';
    return { problem: `at ${quoted(cell)} ${problem}. Write it as 2024-03-31 or 2024-03-31T14:30:00Z.` };
  }

  #settle<S extends Style>(
    name: string,
    cell: string,
    readings: Partial<Record<S, string | number>>,
    [first, second]: readonly [S, S],
    flag: string,
    seen: (Set<Style> | undefined)[] = [this.#columns.get(name)?.styles, this.#styles],
  ): Reading {
    const [a, b] = [readings[first], readings[second]];
    if (a === undefined || b === undefined || a === b) return { value: a ?? b ?? cell };
    const witness = [this.#given, ...seen, this.#hints].find((styles) => styles?.has(first) || styles?.has(second));
    if (witness && witness.has(first) !== witness.has(second)) return { value: witness.has(first) ? a : b };
    const choices = `${flag} "${first}" for ${a}, or ${flag} "${second}" for ${b}`;
    return { problem: `${name} ${quoted(cell)} is ambiguous, and the other rows do not settle it. Pass ${choices}.` };
  }
}

/** A column whose cells are text, whatever they look like. */
export function isLabel(name: string): boolean {
  return (name !== 'at' && KNOWN_COLUMNS.has(name)) || name === 'decision' || name.endsWith('_id');
}

export function onlyStyle<S extends Style>(
  readings: Partial<Record<S, unknown>>,
  [a, b]: readonly [S, S],
): S | undefined {
  if ((readings[a] === undefined) === (readings[b] === undefined)) return;
  return readings[a] === undefined ? b : a;
}
