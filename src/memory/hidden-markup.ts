import { LIMITS } from '../core/input/limits.js';

type IsHidden = (path: readonly string[]) => boolean;

const TAG = /<(?<closes>\/?)(?<name>\p{L}[\p{L}\p{N}_.-]{0,63})(?:\s[^<>]{0,200})?(?<!\/)>/gu;
/** Names between commas, semicolons or tabs, with no space around them as a sentence would have. */
const HEADER = /^"?\p{L}[\p{L}\p{N}_ .()-]{0,63}"?(?<separator>[,;\t])"?\p{L}[^:=]*$/u;
const MARKDOWN_ROW = /^\s*\|.*\|\s*$/;
const MARKDOWN_RULE = /^\s*\|[\s:]*-[\s:|-]*$/;

/** The text without its hidden XML elements. */
export function withoutElements(text: string, isHidden: IsHidden): string {
  if (!text.includes('</')) return text;
  const open: { name: string; start: number }[] = [];
  const cuts: { start: number; end: number }[] = [];
  for (const { 0: tag, index, groups: { closes, name = '' } = {} } of text.matchAll(TAG)) {
    if (!closes) {
      open.push({ name, start: index });
      continue;
    }
    // Tags such as <br> are never closed.
    const near = open.slice(-LIMITS.factsDepth);
    const at = near.findLastIndex((each) => each.name === name);
    if (at < 0) continue;
    const [{ start } = { start: index }] = open.splice(at - near.length);
    if (!isHidden(near.slice(0, at + 1).map((each) => each.name))) continue;
    while ((cuts.at(-1)?.start ?? -1) > start) cuts.pop();
    cuts.push({ start, end: index + tag.length });
  }
  const kept = cuts.map(({ start }, i) => text.slice(cuts[i - 1]?.end, start));
  return kept.join('') + text.slice(cuts.at(-1)?.end);
}

/** A line's cells as they are written. A separator between quotes is part of its cell. */
function splitCells(line: string, separator: string): string[] {
  const cells = [''];
  let quoted = false;
  for (const character of line) {
    if (character === '"' && separator !== '|') quoted = !quoted;
    if (character === separator && !quoted) cells.push('');
    else cells[cells.length - 1] += character;
  }
  return cells;
}

/** The text without the hidden columns of its CSV and Markdown tables, nor Markdown rows of a hidden name and its value. */
export function withoutColumns(text: string, isHidden: IsHidden): string {
  if (!text.includes('\n') && !text.includes('|')) return text;
  const hides = (cell = ''): boolean => isHidden(cell.slice(0, 128).replace(/["*`]/g, '').trim().split('.'));
  const lines = text.split('\n');
  let table: { separator: string; hidden: boolean[] } | undefined;

  const tableAt = (line: string, next = ''): typeof table => {
    const isMarkdown = MARKDOWN_ROW.test(line) && MARKDOWN_RULE.test(next);
    const separator = isMarkdown ? '|' : HEADER.exec(line)?.groups?.separator;
    if (!separator) return undefined;
    const names = splitCells(line, separator);
    return splitCells(next, separator).length === names.length ? { separator, hidden: names.map(hides) } : undefined;
  };

  const kept = lines.flatMap((line, i): string[] => {
    if (table && splitCells(line, table.separator).length !== table.hidden.length) table = undefined;
    const isRow = table !== undefined;
    table ??= tableAt(line, lines[i + 1]);
    const pair = MARKDOWN_ROW.test(line) && (isRow || !table) ? splitCells(line, '|') : [];
    if (pair.length === 4 && hides(pair[1])) return [];
    if (!table) return [line];
    const { separator, hidden } = table;
    const cells = splitCells(line, separator).filter((_, column) => !hidden[column]);
    return [cells.join(separator)];
  });
  return kept.join('\n');
}
