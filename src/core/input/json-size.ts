/**
 * How many values a JSON text has, and how deep they lie, found without parsing it. Once parsed, the three bytes of
 * `{},` take about sixty, and a schema may make an error of each.
 */
export function sizeOfJson(json: string): { values: number; depth: number } {
  let [values, depth, level, inString] = [1, 0, 0, false];
  for (let i = 0; i < json.length; i++) {
    const character = json[i];
    if (character === '"') inString = !inString;
    else if (inString) i += Number(character === '\\');
    else if (character === ',') values++;
    else if (character === ']' || character === '}') level--;
    else if (character === '[' || character === '{') {
      values++;
      depth = Math.max(depth, ++level);
    }
  }
  return { values, depth };
}
