/** An infinity is how pandas and R write the division by zero that a spreadsheet writes as an error. */
const NO_NUMBER =
  /^(?:[-–—]|n\/?a|<na>|\\n|nan|null|[-+−]?(?:inf(?:inity)?|∞)|#(?:n\/a|div\/0!|value!|ref!|num!|null!|name\?))$/i;

/** Whether a cell marks a missing number. Among words it may be a value: "NA" is Namibia. */
export function isNoNumber(cell: string): boolean {
  return NO_NUMBER.test(cell);
}

/** Dashes of any kind, and nothing else. */
export function isDash(cell: string): boolean {
  return /^[\p{Pd}−][\p{Pd}−\s]*$/u.test(cell);
}

/** What databases and spreadsheets write for no value, and nobody gives out as an identifier. */
export function isNull(cell: string): boolean {
  return /^(?:#?n\/a|<na>|\\n|null|nan)$/i.test(cell);
}

/** What a case may well hold in a column of numbers. */
export function isUnknown(cell: string): boolean {
  return isNoNumber(cell) || /^(?:none|unknown|missing|pending|tbd|nil|[^\p{L}\p{N}]+)$/iu.test(cell);
}
