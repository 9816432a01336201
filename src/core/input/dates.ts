import { wordsOfName } from './fact-names.js';

export type DateOrder = 'dmy' | 'mdy';
/** What a cell means under each order that it can be read with: an ISO day, or an ISO time in UTC. */
export type DateReadings = Partial<Record<DateOrder, string>>;

const ISO = /^(\d{4}-\d\d)(?:(-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?)?$/;
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;
const TIME =
  /(?:t|,? |,? at )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?(?:z|utc|gmt)? ?(?:([+-])(\d\d?):?([0-5]\d)?)?$/;
const DAY = /^(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]+)(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]+)(\d{1,4})$/;
/** `issue_month` names a date, but `income_month` an amount. */
const DATE_NAME =
  /(?:^|_)(?:date|dt|vintage|yyyymm)(?:_|$)|_(?:at|on|d)$|^(?:(?:issue|orig|appl|open|start|report|year)[a-z]*_)?(?:month|period|opened)$/;
/** A spreadsheet's number for 1 January 1970. */
const UNIX_DAY = 25569;
const MONTH_SPELLINGS: readonly RegExp[] = [
  /^(?<month>[a-z]{3,9})[-/., ]*(?<year>(?:19|20)\d\d)$/,
  /^(?<year>(?:19|20)\d\d)[-/., ]*(?<month>[a-z]{3,9})\.?$/,
  /^(?<month>\d\d?) ?[-/.] ?(?<year>(?:19|20)\d\d)$/,
  /^(?<year>(?:19|20)\d\d)(?: ?[-/] ?|-?m|\.?(?=\d\d))(?<month>\d\d?)$/,
  // "Dec-11" is a spreadsheet's format for a month. "Dec 11" and "11-Dec" are as likely days without a year.
  /^(?<month>[a-z]{3,9})(?:-|\.? ?['’])(?<year>\d\d)$/,
];

/** An ISO 8601 month, day or time, in milliseconds. It is in UTC unless it names a zone. */
export function parseIso(text: string): { time: number; precision: 'month' | 'day' | 'time' } | undefined {
  const [, month, day, clock, zone = 'Z'] = ISO.exec(text) ?? [];
  const date = `${month}${day ?? '-01'}`;
  const dayOfMonth = Number(date.slice(-2));
  // Date.parse would turn 30 February into a day in March.
  if (!month || (dayOfMonth > 28 && new Date(date).getUTCDate() !== dayOfMonth)) return;
  const time = Date.parse(`${date}T${clock ?? '00:00'}${zone}`);
  return Number.isNaN(time) ? undefined : { time, precision: clock ? 'time' : day ? 'day' : 'month' };
}

/**
 * Reads the spellings itself, because Date.parse guesses the order and uses the machine's time zone.
 * Only a cell that must be a date is `certain`: elsewhere "1.2.24" or "20240102" is as likely a version or a code.
 */
export function readDate(cell: string, certain: boolean): DateReadings | undefined {
  if (cell.length > 60 || !(certain || /\d{4}|[a-z]{3}\W+\d\d$/i.test(cell))) return;
  // A plain number, or a code such as C4316.
  if (!certain && /^(?:[-+]?\d*[.,]?\d*|[a-z]{1,2}\d+)$/i.test(cell)) return;
  // Most times in files are written so, and need none of the slower rules.
  const utc = /^[12]\d{3}-\d\d-\d\dT(?!24)[\d:]{8}Z$/.test(cell) && parseIso(cell) && cell.replace('Z', '.000Z');
  if (utc) return { dmy: utc, mdy: utc };
  const month = readMonth(cell);
  if (month) return { dmy: month, mdy: month };
  if (certain && /^\d{10}(?:\d{3}|\.\d+)?$/.test(cell)) {
    const iso = new Date(Number(cell) * (/^\d{13}$/.test(cell) ? 1 : 1000)).toISOString();
    return { dmy: iso, mdy: iso };
  }
  const text = cell.toLowerCase().replace(/\s+/g, ' ').replace(WEEKDAY, '');
  const time = TIME.exec(text);
  const day = text.slice(0, time?.index);
  const match = DAY.exec(certain ? day.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3') : day);
  if (!match) return;
  const [, a = '', firstMark, b = '', secondMark, c = ''] = match;
  const named = /[a-z]/.test(a + b);
  if (!named && (firstMark !== secondMark || (firstMark === ' ' && !certain))) return;
  let dmy: string | undefined;
  let mdy: string | undefined;
  if (/^\d{4}$/.test(a)) dmy = mdy = toIso(a, b, c, time);
  else if (named) dmy = mdy = /[a-z]/.test(a) ? toIso(c, a, b, time) : toIso(c, b, a, time);
  else [dmy, mdy] = [toIso(c, b, a, time), toIso(c, a, b, time)];
  return dmy || mdy ? { dmy, mdy } : undefined;
}

/** A fact's date. Digits such as 202003, and a day such as 1/2/24, count only under a name such as `open_date`. */
export function readFactDate(name: string, text: string): DateReadings | undefined {
  // An ISO month is kept as it is, since a program may compare a period that it reads back with its own.
  if (/^\d{4}-\d\d$/.test(text) && readMonth(text)) return { dmy: text, mdy: text };
  const doubtful = /^(?:(?:19|20)\d{4}(?:\d\d)?|\d\d?[-/.]\d\d?[-/.]\d\d)$/.test(text);
  return readDate(text, doubtful && DATE_NAME.test(wordsOfName(name).join('_')));
}

/** A spreadsheet's day number, from 1982 to 2064. Days that are counted from 1960 or 1970 are smaller. */
export function readDayNumber(cell: string): string | undefined {
  if (!/^[345]\d{4}(?:[.,]\d+)?$/.test(cell)) return;
  const seconds = Math.round((Number(cell.replace(',', '.')) - UNIX_DAY) * 86_400);
  return new Date(seconds * 1000).toISOString().replace('T00:00:00.000Z', '');
}

/** The first day of a month that is written without a day. */
function readMonth(cell: string): string | undefined {
  if (cell.length > 20 || /^\d{4}-\d\d-\d/.test(cell)) return;
  const text = cell
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Pd}/gu, '-');
  const { year, month } = MONTH_SPELLINGS.map((spelling) => spelling.exec(text)).find(Boolean)?.groups ?? {};
  return year && month ? toIso(year, month, '1', null) : undefined;
}

function toIso(y: string, m: string, d: string, time: RegExpExecArray | null): string | undefined {
  // Credit histories and birthdays reach further back than any loan runs ahead.
  const year = y.length === 2 ? Number(y) + (Number(y) < 50 ? 2000 : 1900) : Number(y);
  const month = /\d/.test(m) ? Number(m) - 1 : MONTHS.findIndex((name) => name.startsWith(m));
  const date = new Date(Date.UTC(year, month, Number(d)));
  if (year < 1000 || date.getUTCMonth() !== month || date.getUTCDate() !== Number(d)) return;
  if (!time) return date.toISOString().slice(0, 10);
  const [, h, minute, second = 0, fraction = '', half, sign, zoneHours = 0, zoneMinutes = 0] = time;
  if (Number(h) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59 || Number(zoneHours) > 14) return;
  const hour = half ? (Number(h) % 12) + (half === 'pm' ? 12 : 0) : Number(h);
  const offset = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  date.setUTCHours(hour, Number(minute) - offset, Number(second), Number(fraction.padEnd(3, '0').slice(0, 3)));
  return date.toISOString();
}

/** Converts a Firestore Timestamp, or its JSON form, to a Date. Any other value is returned unchanged. */
export function fromTimestamp(value: unknown): unknown {
  const { toDate, _seconds, _nanoseconds }: Record<string, unknown> = Object(value);
  if (typeof toDate === 'function') return toDate.call(value);
  if (typeof _seconds !== 'number' || typeof _nanoseconds !== 'number') return value;
  return new Date(_seconds * 1000 + Math.round(_nanoseconds / 1e6));
}
