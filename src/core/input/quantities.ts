import { type NumberReadings, readNumber } from './numbers.js';

/** `doubtful` marks what may as well be a reference or a count: "SAR-1001", "AMD64", "2 cup". */
export type Quantity = { unit: string; readings: NumberReadings; doubtful: boolean };

const UNIT = /[%％٪]|(?<![a-z])(?:[a-z]{1,3}[$£¥]|[a-z]{3}(?![a-z]))/i;
/** The sign for any currency. In a unit's place, it lets readNumber deal with signs, brackets and groups. */
const ANY_CURRENCY = '¤';

let currencies: Intl.DisplayNames | undefined;

/** A percentage, or an amount with an ISO 4217 code or a country's sign ("HK$"). */
export function readQuantity(cell: string): Quantity | undefined {
  if (cell.length > 40 || !/[\d０-９]/.test(cell)) return;
  const [written] = UNIT.exec(cell) ?? [];
  if (written === undefined) return;
  const isCode = /^[a-z]{3}$/i.test(written);
  if (isCode && !isCurrency(written)) return;
  const readings = readNumber(cell.replace(written, ANY_CURRENCY).replace(/\)\s*¤$/, '¤)'));
  if (!readings) return;
  const unit = /[a-z]/i.test(written) ? written.toUpperCase() : '%';
  const standsApart = written === unit && /[A-Z]\s|\s[A-Z]/.test(cell);
  return { unit, readings, doubtful: isCode && !standsApart && !/\d[.,'’\s]\d/.test(cell) };
}

/** Unlike Intl.supportedValuesOf, the names also cover withdrawn currencies, which old loan books hold. */
function isCurrency(code: string): boolean {
  currencies ??= new Intl.DisplayNames('en', { type: 'currency', fallback: 'none' });
  return currencies.of(code) !== undefined;
}
