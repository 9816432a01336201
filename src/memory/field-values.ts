/** Finds where a field's value ends, in JSON, in JSON that has been escaped, and in plain text. */

const OPENING_QUOTE = /\\{0,7}["']/y;
const QUOTE_OR_LINE_END = /(?<!\\)(\\*)(["'])|\n/g;
const BRACKET_OR_QUOTE = /[[\]{}]|(?<!\\)\\{0,7}"|(?<![\p{L}\p{N}])'/gu;
/** A number or a date, up to three words that end an item, or else one word. */
const PLAIN =
  /-?\d(?:[\w./:+-]*\w)?(?: years(?: old)?\b)?|\p{L}[\p{L}/-]{0,40}(?: [\p{L}-]{1,40}){0,2}(?=[,;|)\r\n]|$)|[^\s,;&|"\\)\]}]*[^\s,;&|"\\)\]}.]/uy;

/** Where a sticky pattern's match ends, if it matches at `at`. */
export function endOf(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

/** A quotation that is never closed ends with its line. */
function quotationEnd(text: string, start: number, quote: string): number {
  const escapes = quote.length - 1;
  QUOTE_OR_LINE_END.lastIndex = start;
  for (let found = QUOTE_OR_LINE_END.exec(text); found; found = QUOTE_OR_LINE_END.exec(text)) {
    const [, backslashes, mark] = found;
    if (backslashes === undefined) return found.index;
    // Each round of escaping doubles the backslashes in the quotation, and adds one to the closing quote.
    if (mark === quote.at(-1) && backslashes.length % (2 * escapes + 2) === escapes) return QUOTE_OR_LINE_END.lastIndex;
  }
  return text.length;
}

function bracketsEnd(text: string, at: number): number | undefined {
  let depth = 0;
  BRACKET_OR_QUOTE.lastIndex = at;
  for (let found = BRACKET_OR_QUOTE.exec(text); found; found = BRACKET_OR_QUOTE.exec(text)) {
    const [mark] = found;
    if ('[{'.includes(mark)) depth++;
    else if (!']}'.includes(mark)) BRACKET_OR_QUOTE.lastIndex = quotationEnd(text, BRACKET_OR_QUOTE.lastIndex, mark);
    else if (--depth === 0) return BRACKET_OR_QUOTE.lastIndex;
  }
  return undefined;
}

/** Gives the end of the value that starts at a place in `text`, if one does. */
export function valueEnds(text: string): (at: number) => number | undefined {
  // To search the whole text again for each bracket that is never closed would take quadratic time.
  let balanced = true;
  return (at: number): number | undefined => {
    const inside = endOf(OPENING_QUOTE, text, at);
    if (inside) return quotationEnd(text, inside, text.slice(at, inside));
    if (text[at] !== '{' && text[at] !== '[') return endOf(PLAIN, text, at);
    const end = balanced ? bracketsEnd(text, at) : undefined;
    balanced = end !== undefined;
    return end ?? endOf(/.*/y, text, at);
  };
}
