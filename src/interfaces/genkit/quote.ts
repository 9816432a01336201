/** A value as JSON on one line with no angle brackets, so that it cannot pose as a line, a tag or a role marker. */
export function quote(value: unknown): string {
  return (JSON.stringify(value) ?? 'null').replace(
    /[<>\u0085\u2028\u2029]/g,
    (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
