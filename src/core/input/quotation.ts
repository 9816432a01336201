const CHARACTERS_PER_TOKEN = 4;
/** The size of a context, unless its category sets `contextTokens`. */
export const CONTEXT_TOKENS = 1000;
/** The room for a quoted decision or outcome. */
export const LABEL_TOKENS = 12;

/** An estimate that needs no model's tokeniser: four ASCII characters to a token, and a token for any other. */
export function estimateTokens(text: string): number {
  let ascii = 0;
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) < 128) ascii++;
  return ascii / CHARACTERS_PER_TOKEN + text.length - ascii;
}

/**
 * Text as one quoted line of at most `tokens`, cut with "…" if need be. Nothing in it can close the quotation or the
 * context, or act as a dotprompt marker or a template.
 */
export function quotation(text: string, tokens: number): string {
  let length = Math.min(text.length, Math.floor(tokens * CHARACTERS_PER_TOKEN));
  for (;;) {
    const quoted = JSON.stringify(inert(text.slice(0, length)) + (length < text.length ? '…' : ''));
    const over = estimateTokens(quoted) / tokens;
    if (over <= 1 || length <= 0) return quoted;
    length = Math.floor(length / over) - 1;
  }
}

function inert(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/<(?!=? ?\d)/g, '‹')
    .replace(/>(?=>)/g, '›')
    .replace(/([{}])(?=\1)/g, '$1 ');
}
