import { flatName } from '../../core/input/fact-names.js';
import { sizeOfJson } from '../../core/input/json-size.js';
import type { Line } from './lines.js';
import { badRow, columnName, type Field, MAX_COLUMNS, oversizedRow, quoted, type RawRow } from './rows.js';

const MAX_DEPTH = 8;
const MAX_VALUES = 50_000;
const MAX_NAME_LENGTH = 1000;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?(?:\d[\d.eE+-]*|Infinity)|NaN/g;

export function* jsonRows(lines: Iterable<Line>): Generator<RawRow> {
  for (const line of lines) {
    const row = toRow(line);
    if (row) yield row;
  }
}

function toRow({ line, text }: Line): RawRow | undefined {
  if (text === undefined) return oversizedRow(line);
  if (!text.trim()) return;
  if (text.length > MAX_VALUES && sizeOfJson(text).values > MAX_VALUES)
    return badRow(line, `the row is past the limit of ${MAX_VALUES} values. Shorten its lists.`, 'limit_exceeded');
  let row: unknown;
  try {
    row = parseLine(text.trim());
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return badRow(line, `${quoted(text)} is not valid JSON. Write one whole object on each line.`);
  }
  if (!isObject(row)) return badRow(line, `${quoted(text)} is not a JSON object. Write one object on each line.`);

  const fields = new Map<string, Field[1]>();
  const paths = new Map<string, string[]>();
  // Nested objects are flattened. The loop also visits what it appends.
  const objects = [{ object: row, parents: [] as string[], depth: 1 }];
  for (const { object, parents, depth } of objects) {
    for (const [key, value] of Object.entries(object)) {
      const path = [...parents, key];
      const name = parents.length > 0 ? flatName(path) : columnName(key) || 'unnamed';
      if (depth > MAX_DEPTH || fields.size >= MAX_COLUMNS || name.length > MAX_NAME_LENGTH) {
        const limits = `${MAX_COLUMNS} fields, ${MAX_DEPTH} levels or ${MAX_NAME_LENGTH} characters in a name`;
        return badRow(line, `the row is past the limit of ${limits}. Simplify it.`, 'limit_exceeded');
      }
      if (isObject(value) && name === 'facts') objects.push({ object: value, parents, depth: depth + 1 });
      else if (isObject(value) || (Array.isArray(value) && value.some((item) => item && typeof item === 'object'))) {
        objects.push({ object: { ...value }, parents: path, depth: depth + 1 });
      } else {
        const field = toValue(value);
        if (field === undefined) continue;
        if (fields.has(name)) return badRow(line, `two fields are named ${quoted(name)}. Rename one.`);
        fields.set(name, field);
        const keys = path.flatMap((each) => each.split('.'));
        if (keys.length > 1) paths.set(name, keys);
      }
    }
  }
  return fields.size > 0 ? { line, fields: [...fields], paths } : undefined;
}

/** JSON.parse would round a long identifier that was written as a number, and refuse Python's NaN for a missing one. */
function parseLine(text: string): unknown {
  if (!/\d{15}|NaN|Infinity/.test(text)) return JSON.parse(text);
  return JSON.parse(
    text.replace(STRING_OR_NUMBER, (token) => {
      if (/^(?:NaN|-?Infinity)$/.test(token)) return 'null';
      return /^-?\d{15,}$/.test(token) ? `"${token}"` : token;
    }),
  );
}

function toValue(value: unknown): Field[1] | undefined {
  if (Array.isArray(value)) {
    const items = value.map((item) => String(item ?? '').trim()).filter(Boolean);
    return items.length > 0 ? items : undefined;
  }
  if (typeof value === 'string') return value.trim() || undefined;
  return (value as number | boolean | null) ?? undefined;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
