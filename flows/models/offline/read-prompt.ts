/** Facts as lower-case text, the one form that both the case and its precedents come in. */
export type FactText = ReadonlyMap<string, string>;

export interface Precedent {
  facts: FactText;
  /** How many differences its line counts and does not name. `facts` has this case's values for those. */
  unnamed: number;
  /** Its request, or the note. */
  said?: string;
  decision?: string;
  outcome?: string;
  provedWrong: boolean;
}

export interface Reading {
  request: string;
  /** Every other line of the form `Label: JSON` or `Label: text`. */
  data: [label: string, value: unknown][];
  facts: FactText;
  pinned: string[];
  precedents: Precedent[];
  baseRate?: { total: number; endings: { count: number; labels: string[] }[] };
  /** The estimate's probability, and the facts that it names as raising and lowering it. */
  risk?: { probability: number; raising: string[]; lowering: string[] };
  links: { name: string; lastHour: number; bad: number; known: number; badElsewhere: number }[];
  hasReflectionNotes: boolean;
}

const CONTEXT = /^<hindsight>$.*?^<\/hindsight>$/ms;
const QUOTED = /"(?:[^"\\]|\\.)*"/g;
const LABELLED = /^([A-Z][\w ]{0,39}): (.+)$/;
const REQUEST = /^(Request|Question|Message)$/;

/** Memory is read from either message, and all else from the user's. */
export function readPrompt(user: string, system = ''): Reading {
  const recalled = (CONTEXT.exec(user) ?? CONTEXT.exec(system))?.[0].split('\n') ?? [];
  const lines = user.replace(CONTEXT, '').split('\n');
  const data = lines.flatMap((line): Reading['data'] => {
    const [, label, value = ''] = LABELLED.exec(line) ?? [];
    return label ? [[label, jsonOrText(value)]] : [];
  });
  const request = data.find(([label]) => REQUEST.test(label))?.[1];
  const facts: object = Object(data.findLast(([label]) => label === 'Facts')?.[1]);
  const own = factText(Object.entries(facts).filter(([, value]) => value !== null));
  return {
    request: String(request ?? lines.filter((line) => !LABELLED.test(line)).join(' ')),
    data: data.filter(([label]) => !REQUEST.test(label)),
    facts: own,
    pinned: recalled.flatMap((line) => /^- [\d-]{10}: "(.*)"$/.exec(line)?.[1] ?? []),
    precedents: recalled.filter((line) => /^(\d+\.|\*) /.test(line)).map((line) => readPrecedent(line, own)),
    baseRate: readBaseRate(recalled.find((line) => line.startsWith('Base rate: ')) ?? ''),
    risk: readRisk(recalled),
    links: recalled.flatMap(readLink),
    hasReflectionNotes: recalled.includes('Notes from earlier reflections:'),
  };
}

function jsonOrText(value: string): unknown {
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

/** Reads `7 of the 25 … ended "a" or "b"` and `2 of the 25 … ended "a", 23 "b"`. */
function readBaseRate(line: string): Reading['baseRate'] {
  const [, first, total, rest] = /^Base rate: (\d+) of the (\d+) [^"]*(".*?)(?:; overall|$)/.exec(line) ?? [];
  if (!total) return undefined;
  const endings: { count: number; labels: string[] }[] = [];
  for (const [, count, label = ''] of `${first} ${rest}`.matchAll(/(?:(\d+)|or) "((?:[^"\\]|\\.)*)"/g)) {
    if (count) endings.push({ count: Number(count), labels: [] });
    endings.at(-1)?.labels.push(label);
  }
  return { total: Number(total), endings };
}

function readRisk(lines: readonly string[]): Reading['risk'] {
  const percent = lines.flatMap((line) => /^Risk estimate: ([\d.]+)%/.exec(line)?.[1] ?? [])[0];
  const named = (way: string): string[] =>
    [
      ...(lines.find((line) => line.startsWith(`Odds ${way} by: `)) ?? '').matchAll(
        /(the history of )?"((?:[^"\\]|\\.)*)"/g,
      ),
    ].map(([, history = '', fact = '']) => history + fact.replace('=', ' is '));
  return percent
    ? { probability: Number(percent) / 100, raising: named('raised'), lowering: named('lowered') }
    : undefined;
}

function readLink(line: string): Reading['links'] {
  const [, name, rest = ''] = /^- "([^"=]*)=(?:[^"\\]|\\.)*": (\d+ earlier.*)/.exec(line) ?? [];
  const figure = (pattern: RegExp): number => Number(pattern.exec(rest.replace(QUOTED, ''))?.[1] ?? 0);
  const [lastHour, badElsewhere] = [figure(/(\d+) in the last hour/), figure(/(\d+) with a bad outcome elsewhere/)];
  return name
    ? [{ name, lastHour, bad: figure(/(\d+) of \d+ known/), known: figure(/of (\d+) known/), badElsewhere }]
    : [];
}

function readPrecedent(line: string, own: FactText): Precedent {
  // Each match takes a whole quotation, so a field's name inside quoted text is never read as a field.
  const fields = new Map([...line.matchAll(/[|.*] (\w+): "((?:[^"\\]|\\.)*)"/g)].map((match) => [match[1], match[2]]));
  const pairs = (fields.get('facts') ?? fields.get('differs') ?? '').split('; ').filter((pair) => pair.includes('='));
  const listed = factText(pairs.map((pair) => [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)]));
  const compared = fields.has('differs') || /[|.*] same facts/.test(line.replace(QUOTED, ''));
  const more = /differs: +and (\d+) more/.exec(line.replace(QUOTED, ''))?.[1];
  return {
    unnamed: Number(more ?? 0),
    facts: compared ? new Map([...own, ...listed]) : listed,
    said: fields.get('request') ?? fields.get('note'),
    decision: fields.get('decision'),
    outcome: fields.get('outcome'),
    provedWrong: /^[^|"]*WARNING, not an example/.test(line),
  };
}

function factText(entries: [string, unknown][]): FactText {
  return new Map(entries.map(([name, value]) => [name.toLowerCase(), String(value).toLowerCase()]));
}
