import { Conventions, isLabel, onlyStyle, type Reading } from './conventions.js';
import { type DateOrder, readMonth } from './dates.js';
import { isDash, isNoNumber, isNull } from './missing.js';
import { DECIMALS, type Decimal, readNumber } from './numbers.js';
import { readQuantity } from './quantities.js';
import { type Field, MAX_COLUMNS } from './rows.js';

type Column = { marks: Set<Decimal>; unit?: string; mixedUnits?: boolean; plus?: boolean };

const DATE_COLUMNS: ReadonlySet<string> = new Set(['at', 'outcome_at', 'outcome_date']);

/**
 * Reads what `Conventions` leaves as text or refuses: percentages, currency codes, months and dashes. They are kept
 * apart because stores hold cases as `Conventions` alone read them in release 0.1.0, and import must know those again.
 */
export class Refinements {
  readonly conventions: Conventions;
  readonly #columns = new Map<string, Column>();
  readonly #marks = new Set<Decimal>();

  constructor(decimal?: Decimal, dateOrder?: DateOrder) {
    this.conventions = new Conventions(decimal, dateOrder);
  }

  learn(field: Field): void {
    this.conventions.learn(field);
    const [name, cell] = field;
    // Plain digits are most cells, and teach nothing here.
    if (typeof cell !== 'string' || /^[\d.,]+$/.test(cell)) return;
    if (/^[+＋]+$/.test(cell)) this.#column(name).plus = true;
    const quantity = isLabel(name) || name === 'at' ? undefined : readQuantity(cell);
    if (!quantity || quantity.doubtful || readNumber(cell)) return;
    const column = this.#column(name);
    column.unit ??= quantity.unit;
    column.mixedUnits ||= column.unit !== quantity.unit;
    const mark = onlyStyle(quantity.readings, DECIMALS);
    if (mark) for (const marks of [column.marks, this.#marks]) marks.add(mark);
  }

  /** `plain` is what `conventions` made of the field. */
  refine([name, cell]: Field, plain: Reading): Reading {
    if (typeof cell !== 'string') return plain;
    const column = this.#columns.get(name);
    // Beside "+", a dash is a value: some credit files label their two classes so.
    if (isDash(cell)) return name === 'id' || column?.plus ? plain : {};
    if (name.endsWith('_id') && isNull(cell)) return {};
    const month = DATE_COLUMNS.has(name) ? readMonth(cell) : undefined;
    if (month) return { value: month };
    if (column?.unit === undefined) return plain;
    if (isNoNumber(cell)) return {};
    const number = readNumber(cell);
    const quantity = number ? undefined : readQuantity(cell);
    const mixed = column.mixedUnits || this.conventions.hasCurrency(name);
    if (mixed && (quantity || number?.currency)) return { value: cell };
    // The marks of quantities only ever settle a number, and never unsettle one.
    const readings = quantity?.unit === column.unit ? quantity.readings : 'problem' in plain && number;
    return readings ? this.conventions.settleNumber(name, cell, readings, column.marks, this.#marks) : plain;
  }

  #column(name: string): Column {
    const column: Column = this.#columns.get(name) ?? { marks: new Set() };
    if (this.#columns.size < MAX_COLUMNS) this.#columns.set(name, column);
    return column;
  }
}
