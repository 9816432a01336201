/** `month` counts from 0. */
export interface DateParts {
  year?: number;
  month?: number;
  day?: number;
}

const LANGUAGES = 'ar de el es fr he hi id it nl pl pt ru sv tr uk'.split(' ');
/** Chinese, Japanese and Korean. */
const COUNTED =
  /(?<![\d０-９])(?:([\d０-９]{4}) ?[年년] ?)?([\d０-９]{1,2}) ?[月월](?: ?([\d０-９]{1,2}) ?[日号일])?|(?<![\d０-９])([\d０-９]{4})[年년]/g;
const NAMED = /(?<![\p{L}\p{M}\d])(?:(\d{1,2})\.? (?:de )?)?([\p{L}\p{M}]{3,12}) (?:de )?((?:19|20)\d\d)(?!\d)/gu;

let monthNames: Map<string, number> | undefined;

/** Both the name that stands alone and the one after a day. Russian's "в марте" has an ending of its own. */
function monthNamed(name: string): number | undefined {
  monthNames ??= new Map(
    LANGUAGES.flatMap((language) =>
      [undefined, 'numeric' as const].flatMap((day) => {
        const format = new Intl.DateTimeFormat(language, { day, month: 'long', timeZone: 'UTC', calendar: 'gregory' });
        return Array.from({ length: 12 }, (_, month): [string, number] => {
          const parts = format.formatToParts(Date.UTC(2000, month));
          return [parts.find(({ type }) => type === 'month')?.value.toLowerCase() ?? '', month];
        });
      }),
    ),
  );
  const word = name.toLowerCase();
  return monthNames.get(word) ?? monthNames.get(word.replace(/е$/, 'а')) ?? monthNames.get(word.replace(/е$/, 'я'));
}

/** Puts what `replace` returns in the place of each date that is not in English. A month's name counts only with a year. */
export function replaceForeignDates(text: string, replace: (text: string, date: DateParts) => string): string {
  const number = (digits?: string): number | undefined => (digits ? Number(digits.normalize('NFKC')) : undefined);
  return text
    .replace(COUNTED, (whole: string, year?: string, month?: string, day?: string, alone?: string) => {
      const named = number(month);
      if (named !== undefined && (named < 1 || named > 12)) return whole;
      return replace(whole, { year: number(year ?? alone), month: named && named - 1, day: number(day) });
    })
    .replace(NAMED, (whole: string, day: string | undefined, name: string, year: string) => {
      const month = monthNamed(name);
      return month === undefined ? whole : replace(whole, { year: number(year), month, day: number(day) });
    });
}
