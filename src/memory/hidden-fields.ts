import { LIMITS } from '../core/input/limits.js';
import { endOf, valueEnds } from './field-values.js';
import { withoutColumns, withoutElements } from './hidden-markup.js';

/** Whether a field is hidden, by its path: the names of the objects around it, and then its own. */
export interface Hidden {
  isExcluded(path: readonly string[]): boolean;
  isProtected(path: readonly string[]): boolean;
}

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
/** Where JSON has been escaped, so have its line breaks. */
const SPACE = String.raw`\s*(?:\\{1,4}[nrt]\s*)*`;
const TOKEN = new RegExp(
  [
    String.raw`(?<!\\)(?<key>${STRING})\s*:\s*`,
    String.raw`(?<quote>\\{1,7}"|')(?<otherKey>[^"'\\\n]{1,128})\k<quote> ?:${SPACE}`,
    String.raw`(?=")(?<=(?:^|[{[,:=])\s*)(?<string>${STRING})(?=[ \t]*(?:[,}\]]|$))`,
    String.raw`(?<sign>[:=])(?:\*\*)?[ \t]*`,
    String.raw`[[\]{}]`,
  ].join('|'),
  'gm',
);
const NEXT_MEMBER = new RegExp(`${SPACE},${SPACE}`, 'y');
const LAST_MEMBER = new RegExp(`${SPACE}[}\\]]`, 'y');
const LAST_COMMA = new RegExp(`,${SPACE}$`);
const NEXT_ITEM = /[,;&]? ?/y;

/** The words before a colon, as in "- **Age (years)**:". It looks backwards from the colon. */
const LABEL =
  /(?<=(?:(?<line>^[ \t]{0,40}(?:[-*•] )?)|)(?<!\\)(?<label>(?:\*\*)?(?<words>(?:[\p{L}\p{N}][\p{L}\p{M}\p{N}_'’/-]{0,63}[ .]){0,7}[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]{0,63})(?: ?\([^()\n]{1,20}\))?(?:\*\*)?[ \t]{0,40}))/muy;
/** A protected word makes a name with these, as in "marital status". With others it is a part of a sentence. */
const LONG_NAME =
  /^\S+ (?:status|origin|worker|national|group|band|range|code|years|date|country|assistance|orientation|identity|colou?r)$|^(?:age|sex|gender|race) (?:of|in|at) |^(?:date|year|place|country) of \S+$/i;
/** The rest of a line that has no other field and no other sentence. */
const WHOLE_LINE = /[^\s"'[{](?:[^:=\n.]|\.(?! )|(?<=\d):(?=\d)){0,1000}(?:\n|$)/y;

function decoded(literal: string): string | undefined {
  try {
    return literal.includes('\\') ? JSON.parse(literal) : literal.slice(1, -1);
  } catch {
    return undefined;
  }
}

/** The hidden name that these words end with, if any. */
function hiddenName(label: string, around: readonly string[], hidden: Hidden): string | undefined {
  const words = label.split(' ');
  const endings = words.map((_, i) => words.slice(i).join(' '));
  const path = (name: string): string[] => [...around, ...name.split('.')];
  const [last = '', lastTwo = last] = [endings.at(-1), endings.at(-2)];
  return (
    endings.find((name) => hidden.isExcluded(path(name))) ??
    endings.find((name) => LONG_NAME.test(name) && hidden.isProtected(path(name))) ??
    // "Account age" is no one's age.
    (hidden.isProtected(path(last)) && hidden.isProtected(path(lastTwo)) ? last : undefined)
  );
}

/** Where the lines end that are indented, or listed, under a name with no value on its own line. */
function blockEnd(text: string, at: number, indent: number): number | undefined {
  return endOf(new RegExp(`(?:\\r?\\n[ \\t]{${indent}}(?:[ \\t]|- ).*)+\\n?`, 'y'), text, at);
}

/**
 * The text without its hidden fields: members of JSON at any depth, also inside a JSON string, and `name: value` or
 * `name=value`, XML elements and tables' columns. Valid JSON stays valid, and the rest of the text stays as it was.
 */
export function withoutFields(whole: string, hidden: Hidden, outer: readonly string[] = []): string {
  const isHidden = (path: readonly string[]): boolean =>
    hidden.isExcluded([...outer, ...path]) || hidden.isProtected([...outer, ...path]);
  const text = withoutColumns(withoutElements(whole, isHidden), isHidden);
  if (!/[:=]/.test(text)) return text;
  const [tokens, valueEnd] = [new RegExp(TOKEN), valueEnds(text)];
  const kept: string[] = [];
  /** The path of each bracket that is open. */
  const paths = [outer];
  let from = 0;
  let field = { valueAt: -1, path: outer };

  const cut = (start: number, end: number): void => {
    if (start > from) kept.push(text.slice(from, start));
    from = tokens.lastIndex = end;
  };
  const cutField = (start: number, end: number, isMember: boolean): void => {
    const next = isMember ? endOf(NEXT_MEMBER, text, end) : undefined;
    const isLast = isMember && next === undefined && endOf(LAST_MEMBER, text, end) !== undefined;
    cut(start, next ?? (isLast ? end : (endOf(NEXT_ITEM, text, end) ?? end)));
    const before = isLast && kept.pop();
    if (!before) return;
    const comma = before.lastIndexOf(',');
    kept.push(comma >= 0 && LAST_COMMA.test(before.slice(comma)) ? before.slice(0, comma) : before);
  };
  const readLabel = (signAt: number, valueAt: number, around: readonly string[]): void => {
    LABEL.lastIndex = signAt;
    const { line, label = '', words = '' } = LABEL.exec(text)?.groups ?? {};
    if (words === '') return;
    field = { valueAt, path: [...around, words] };
    const name = hiddenName(words, around, hidden);
    if (name === undefined) return;
    const labelAt = signAt - label.length;
    if (line !== undefined && words.split(' ').length <= name.split(' ').length + 2) {
      const lineAt = labelAt - line.length;
      const end = endOf(WHOLE_LINE, text, valueAt) ?? blockEnd(text, valueAt, line.search(/\S|$/));
      // A text of one line may go on after the value, as in "age: 34, wants a car".
      const hasLines = end && (lineAt > 0 || text.slice(valueAt, end).includes('\n'));
      if (hasLines && paths.length === 1) {
        cut(lineAt, end);
        return;
      }
    }
    const end = valueEnd(valueAt);
    const start = name === words ? labelAt : labelAt + label.indexOf(words) + words.length - name.length;
    if (end !== undefined) cutField(start, end, paths.length > 1);
  };

  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const { key, otherKey, string, sign } = token.groups ?? {};
    const [start, end, around] = [token.index, tokens.lastIndex, paths.at(-1) ?? outer];
    const within = (field.valueAt === start ? field.path : around).slice(-LIMITS.factsDepth);
    const name = key ? (decoded(key) ?? key) : otherKey;
    if (name !== undefined) {
      field = { valueAt: end, path: [...around, name] };
      const last = hidden.isExcluded(field.path) || hidden.isProtected(field.path) ? valueEnd(end) : undefined;
      if (last !== undefined) cutField(start, last, true);
    } else if (string) {
      const inner = decoded(string);
      const left = inner && withoutFields(inner, hidden, within);
      if (inner === undefined) tokens.lastIndex = start + 1;
      if (left === inner) continue;
      cut(start, end);
      kept.push(JSON.stringify(left));
    } else if (sign) readLabel(start, end, around);
    else if ('[{'.includes(token[0])) paths.push(within);
    else if (paths.length > 1) paths.pop();
  }
  return kept.join('') + text.slice(from);
}
