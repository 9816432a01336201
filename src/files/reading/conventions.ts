import { type DateOrder, readDate, readDayNumber, readFactDate } from '../../core/input/dates.js';
import { readText } from '../../core/input/fact-value.js';
import { DECIMALS, type Decimal, isDigitCode, readNumber } from '../../core/input/numbers.js';
import { type Quantity, readQuantity } from '../../core/input/quantities.js';
import { isDash, isNoNumber, isNull } from './missing.js';
import { type Field, KNOWN_COLUMNS, MAX_COLUMNS, quoted } from './rows.js';

type Style = Decimal | DateOrder;
type ColumnStyle = {
  styles: Set<Style>;
  /** The column has numbers or dates, so "n/a" in it is a missing value. */
  measured?: boolean;
  identifiers?: boolean;
  unit?: string;
  mixedUnits?: boolean;
  plus?: boolean;
  /** It has a number that is no date, so one such as 45366 is no day either. */
  notDays?: boolean;
};
/** No value means that the cell only says that its value is missing. */
type Reading = { value?: Field[1]; problem?: string };

const ORDERS = ['dmy', 'mdy'] as const;
const DATE_COLUMNS: ReadonlySet<string> = new Set(['at', 'outcome_at', 'outcome_date']);

/** What only a whole file can tell: how it writes numbers and dates, learnt from the cells that read in one way only. */
export class Conventions {
  readonly #columns = new Map<string, ColumnStyle>();
  readonly #given: Set<Style>;
  /** Evidence from other columns, strongest first: plain numbers and dates, quantities, and signs such as "$". */
  readonly #plainStyles = new Set<Style>();
  readonly #quantityStyles = new Set<Style>();
  readonly #hints = new Set<Style>();

  constructor(...given: (Style | undefined)[]) {
    this.#given = new Set(given.filter((style) => style !== undefined));
  }

  learn([name, cell]: Field): void {
    const column: ColumnStyle = this.#columns.get(name) ?? { styles: new Set() };
    // JSON Lines can bring new names in every row, and memory has to stay level.
    if (this.#columns.size < MAX_COLUMNS) this.#columns.set(name, column);
    const text = String(cell);
    if (isPlainCount(name, text)) {
      column.measured = true;
      return;
    }
    column.plus ||= /^[+＋]+$/.test(text);
    if (isLabel(name)) return;
    const date = readCellDate(name, text);
    column.measured ||= date !== undefined;
    if (date) addOnlyStyle(date, ORDERS, column.styles, this.#plainStyles);
    else if (DATE_COLUMNS.has(name)) column.notDays ||= /^[\d.,]+$/.test(text) && !readDayNumber(text);
    else if (typeof cell === 'number') column.measured = true;
    else if (typeof cell === 'string') this.#learnNumber(column, cell);
  }

  #learnNumber(column: ColumnStyle, cell: string): void {
    column.identifiers ||= isDigitCode(cell);
    const amount = readAmount(cell);
    if (!amount || amount.doubtful) return;
    const { unit, readings } = amount;
    column.measured = true;
    column.unit ||= unit;
    column.mixedUnits ||= unit !== '' && unit !== column.unit;
    if (readings.hint) this.#hints.add(readings.hint);
    const fileStyles = readings.currency === '¤' ? this.#quantityStyles : this.#plainStyles;
    addOnlyStyle(readings, DECIMALS, column.styles, fileStyles);
  }

  read([name, cell]: Field): Reading {
    if (typeof cell === 'number' && !Number.isFinite(cell)) return { problem: `${name} is too large for a number.` };
    if (Array.isArray(cell)) {
      return KNOWN_COLUMNS.has(name) ? { problem: `${name} is a list. Give it one value.` } : { value: cell };
    }
    const column = this.#columns.get(name);
    const text = String(cell);
    if (isPlainCount(name, text) && !column?.identifiers) return { value: Number(text) };
    // Beside "+", a dash is a value: some credit files label their two classes so.
    if (isDash(text) && name !== 'id' && !column?.plus) return {};
    if (isLabel(name)) return name.endsWith('_id') && isNull(text) ? {} : { value: text };
    if (column?.measured && name !== 'at' && isNoNumber(text)) return {};
    const date = readCellDate(name, text);
    if (date) return this.#settle(name, text, date, ORDERS, '--date-order');
    const day = DATE_COLUMNS.has(name) && !column?.notDays ? readDayNumber(text) : undefined;
    if (day) return { value: day };
    if (name === 'at')
      return { problem: `at ${quoted(text)} is not a date. Write it as 2024-03-31 or 2024-03-31T14:30:00Z.` };
    if (typeof cell !== 'string') return { value: cell };
    const amount = readAmount(cell);
    if (!amount) return { value: readText(cell) };
    const isText = amount.unit ? column?.mixedUnits : column?.identifiers && /^\d+$/.test(cell);
    if (isText || (amount.doubtful && amount.unit !== column?.unit)) return { value: cell };
    return this.#settle(name, cell, amount.readings, DECIMALS, '--decimal');
  }

  #settle<S extends Style>(
    name: string,
    cell: string,
    readings: Partial<Record<S, string | number>>,
    [first, second]: readonly [S, S],
    flag: string,
  ): Reading {
    const [a, b] = [readings[first], readings[second]];
    if (a === undefined || b === undefined || a === b) return { value: a ?? b ?? cell };
    const elsewhere = [this.#plainStyles, this.#quantityStyles, this.#hints];
    const evidence = [this.#given, this.#columns.get(name)?.styles, ...elsewhere];
    const witness = evidence.find((styles) => styles?.has(first) || styles?.has(second));
    if (witness && witness.has(first) !== witness.has(second)) return { value: witness.has(first) ? a : b };
    const choices = `${flag} "${first}" for ${a}, or ${flag} "${second}" for ${b}`;
    return { problem: `${name} ${quoted(cell)} is ambiguous, and the other rows do not settle it. Pass ${choices}.` };
  }
}

/** A column whose cells are text, whatever they look like. */
function isLabel(name: string): boolean {
  return (name !== 'at' && KNOWN_COLUMNS.has(name)) || name === 'decision' || name.endsWith('_id');
}

/** Most cells are such, and need none of the slower rules. */
function isPlainCount(name: string, cell: string): boolean {
  return /^(?:0|[1-9]\d{0,4})$/.test(cell) && !isLabel(name) && !DATE_COLUMNS.has(name);
}

function readCellDate(name: string, cell: string): ReturnType<typeof readDate> {
  return DATE_COLUMNS.has(name) ? readDate(cell, true) : readFactDate(name, cell);
}

/** A plain number's unit is empty. */
function readAmount(cell: string): Quantity | undefined {
  const readings = readNumber(cell);
  return readings ? { unit: readings.currency ?? '', readings, doubtful: false } : readQuantity(cell);
}

function addOnlyStyle<S extends Style>(
  readings: Partial<Record<S, unknown>>,
  [a, b]: readonly [S, S],
  ...sets: Set<Style>[]
): void {
  if ((readings[a] === undefined) === (readings[b] === undefined)) return;
  for (const styles of sets) styles.add(readings[a] === undefined ? b : a);
}
